package stats

import "math"

// A Unit is a case as a scorer graded it, and perhaps as people did.
type Unit struct {
	// Cluster is empty for a unit that is a cluster of its own.
	Cluster string
	// Score is the scorer's mean over the unit's Forks.
	Score float64
	Forks int
	// Verdict is people's mean, and Seen the scorer's, over the forks that have Reviews.
	Verdict, Seen float64
	Reviews       int
}

// Minus is the paired difference of two variants' units. It has reviews only if both do.
func (u Unit) Minus(other Unit) Unit {
	diff := Unit{Cluster: u.Cluster, Score: u.Score - other.Score, Forks: u.Forks + other.Forks}
	if u.Reviews > 0 && other.Reviews > 0 {
		diff.Verdict = u.Verdict - other.Verdict
		diff.Seen = u.Seen - other.Seen
		diff.Reviews = u.Reviews + other.Reviews
	}
	return diff
}

// unseenErrors stands for the scorer's rare errors, which a sample may well have
// missed, and then has too little spread. It was chosen by simulation.
const unseenErrors = 3

// correction is λ·mean(Score) + mean(Verdict − λ·Seen), the first over all units and the second over the reviewed.
type correction struct {
	units                []Unit
	reviewed             float64
	score, seen, verdict float64
	lambda               float64
	// tilt is how a reviewed unit's weight in the mean changes with its score, through λ.
	tilt float64
	// unreviewed is the share of forks that nobody saw.
	unreviewed float64
}

// correctionOf takes the length of the range in which verdicts lie.
func correctionOf(units []Unit, span float64) correction {
	c := correction{units: units}
	var forks, reviews int
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, u := range units {
		c.score += u.Score / float64(len(units))
		forks += u.Forks
		reviews += u.Reviews
		lowest = min(lowest, u.Score)
		highest = max(highest, u.Score)
		if u.Reviews > 0 {
			c.reviewed++
			c.seen += u.Seen
			c.verdict += u.Verdict
			lowest = min(lowest, u.Seen)
			highest = max(highest, u.Seen)
		}
	}
	c.seen /= c.reviewed
	c.verdict /= c.reviewed
	c.unreviewed = 1 - float64(reviews)/float64(forks)
	c.fit(span / (highest - lowest))
	return c
}

// fit finds the λ that leaves the least variance. One beyond steepest would foretell verdicts that cannot be.
func (c *correction) fit(steepest float64) {
	var squares, products float64
	for _, u := range c.units {
		if u.Reviews > 0 {
			squares += (u.Seen - c.seen) * (u.Seen - c.seen)
			products += (u.Seen - c.seen) * (u.Verdict - c.verdict)
		}
	}
	// A line goes through any two points.
	if c.reviewed < 3 || squares < tiny {
		return
	}
	c.lambda = products / squares
	if math.Abs(c.lambda) > steepest*(1+1e-9) {
		c.lambda = math.Copysign(steepest, c.lambda)
		return
	}
	c.tilt = (c.score - c.seen) / squares
}

func (c correction) weight(u Unit) float64 { return 1/c.reviewed + c.tilt*(u.Seen-c.seen) }

// weights gives the sum and the largest of the squared weights of the reviewed units.
func (c correction) weights() (sum, largest float64) {
	for _, u := range c.units {
		if u.Reviews > 0 {
			square := c.weight(u) * c.weight(u)
			sum += square
			largest = max(largest, square)
		}
	}
	return sum, largest
}

// byCluster splits units into their clusters, in the order in which these first come.
func byCluster(units []Unit) (clusters [][]Unit) {
	places := map[string]int{}
	for i, u := range units {
		place, known := places[u.Cluster]
		switch {
		case u.Cluster == "":
			clusters = append(clusters, units[i:i+1])
		case known:
			clusters[place] = append(clusters[place], u)
		default:
			places[u.Cluster] = len(clusters)
			clusters = append(clusters, []Unit{u})
		}
	}
	return clusters
}

// moments sums each cluster's pull on the mean, through both of its terms. For independent units
// of one trial that is var(y)/N + (1/n − 1/N)·var(y − λf). There is no interval yet.
func (c correction) moments(lowest, unseen float64) (e Estimate, isClustered bool) {
	e.Mean = min(max(c.verdict+c.lambda*(c.score-c.seen), lowest), 1)
	if math.Abs(e.Mean) < tiny {
		e.Mean = 0
	}
	e.Interval = Interval{math.NaN(), math.NaN()}
	_, heaviest := c.weights()
	variance := unseen * heaviest
	total := float64(len(c.units))
	var all, sampled Sample
	for _, cluster := range byCluster(c.units) {
		var pull, reviewed float64
		for _, u := range cluster {
			pull += c.lambda * (u.Score - c.score) / total
			if u.Reviews > 0 {
				reviewed++
				pull += c.weight(u) * (u.Verdict - c.verdict - c.lambda*(u.Seen-c.seen))
			}
		}
		size := float64(len(cluster))
		variance += pull * pull / (1 - max(size/total, reviewed/c.reviewed))
		isClustered = isClustered || size > 1
		all.Add(0, size)
		if reviewed > 0 {
			sampled.Add(0, reviewed)
		}
	}
	e.Degrees = min(all.degrees(1), sampled.degrees(1))
	e.SE = math.Sqrt(variance)
	if math.IsNaN(e.Degrees) {
		e.SE = math.NaN()
	}
	return e, isClustered
}

// verdictsOf is the sample of people's verdicts alone.
func verdictsOf(units []Unit) Paired {
	p := Paired{Sample: Sample{Binary: true, Single: true}, Whole: true, Step: 1}
	for _, cluster := range byCluster(units) {
		var total, size float64
		for _, u := range cluster {
			if u.Reviews == 0 {
				continue
			}
			total += u.Verdict
			size++
			p.Single = p.Single && u.Reviews == 1 && size == 1
			p.Whole = p.Whole && u.Reviews <= 2 && size == 1
			p.Step = min(p.Step, 1/math.Ceil(float64(u.Reviews)/2))
			if u.Verdict > tiny {
				p.Wins++
			} else if u.Verdict < -tiny {
				p.Losses++
			}
		}
		if size > 0 {
			p.Add(total, size)
			p.Units += size
		}
	}
	return p
}

// Correct gives the share of forks that people would pass, from a scorer's grades of all units and
// people's of a random sample (Angelopoulos et al., PPI++). Some unit must have a review.
func Correct(units []Unit) Estimate {
	c := correctionOf(units, 1)
	if c.unreviewed == 0 {
		return verdictsOf(units).Estimate()
	}
	e, isClustered := c.moments(0, unseenErrors*c.unreviewed)
	switch {
	case math.IsNaN(e.SE):
	case isClustered:
		e.Interval = tInterval(e, 0)
		if isNearAnEnd(e.Mean) {
			e.Interval = e.hull(skewedInterval(e))
		}
	default:
		// Wilson's, on as many reviews alone as would be this precise, which are no fewer than there are.
		margin := e.SE * TQuantile(1-Alpha/2, e.Degrees) / z
		squares, _ := c.weights()
		e.Interval = Wilson(e.Mean, max(e.Mean*(1-e.Mean)/(margin*margin), 1/squares))
	}
	return e
}

// CorrectDifference is Correct for paired differences, with a test of whether their mean is zero.
func CorrectDifference(units []Unit) Comparison {
	c := correctionOf(units, 2)
	if c.unreviewed == 0 {
		return verdictsOf(units).Compare()
	}
	e, _ := c.moments(-1, unseenErrors)
	if math.IsNaN(e.SE) {
		return Comparison{Estimate: e, P: math.NaN()}
	}
	e.Interval = tInterval(e, -1)
	return Comparison{Estimate: e, Test: Student, P: TTest(e.Mean/e.SE, e.Degrees)}
}

// TestVerdicts gives the mean of the reviewed units' verdicts, which are paired differences of any size,
// and the p-value of its being zero. The signs must bear t out, which trusts a few differences too much.
func TestVerdicts(units []Unit) (mean, p float64) {
	sample := verdictsOf(units)
	e := sample.moments()
	return e.Mean, max(TTest(e.Mean/sample.testedSE(e), e.Degrees), SignTest(sample.Wins, sample.Losses))
}
