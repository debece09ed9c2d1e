package reading

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/forklab/forklab/internal/testing/testenv"
)

func TestLastNumber(t *testing.T) {
	for text, want := range map[string]string{
		"1,200": "1200", "$18.00.": "18", "−3": "-3", "–3": "-3", "-$5": "-5", `-\$5`: "-5", "$-5": "-5", "3-5": "5", "3 - 5": "5", "40%-50%": "50",
		"1/2": "1/2", "-1/2": "-1/2", "1 1/2": "3/2", "-2½": "-5/2", "¾": "3/4", `\frac{1}{2}`: "1/2", `-\dfrac{3}{4}`: "-3/4", `\frac{-3}{4}`: "-3/4",
		`\frac12`: "1/2", `1\frac{1}{2}`: "3/2", `\frac{1,000}{8}`: "125", "in 2020 7/2": "7/2",
		"1.5e3": "1500", "1E-2": "1/100", `2 \times 10^{3}`: "2000", "2×10⁻³": "1/500", "2^10": "1024",
		"4,5,6": "6", "1,2345": "2345", "12,34,567": "1234567", `1{,}200`: "1200", `10,\!000`: "10000", "1\u202f200": "1200", "3.5,100": "100",
		".5": "1/2", "-.5": "-1/2", "so...5": "5", "No.5": "5", "007": "7", "010/2": "5", "1,234.50": "2469/2",
		"12 cm^2": "12", `12 \text{ cm}^{2}`: "12", "12 m²": "12", "42 kg of CO2": "42", "USD18": "18", `\approx3`: "3", "90^\\circ": "90",
		"答案是-３。": "-3", "٤٢": "42", "it is negative 4": "-4", "- 5": "5", "the answer—5": "5", "**-3**": "-3", "5 eggs": "5",
		"9007199254740993": "9007199254740993",
	} {
		if got, ok := LastNumber(text); !ok || got.Value == nil || got.Value.RatString() != want {
			t.Errorf("%q holds %v (%q), want %s", text, got.Value, got.Text, want)
		}
	}
	for _, text := range []string{"", "none", "H2O"} {
		if got, ok := LastNumber(text); ok {
			t.Errorf("%q holds %q, want none", text, got.Text)
		}
	}
	for _, text := range []string{"1/0", "1e999999999", "0^-1", strings.Repeat("3", 2000)} {
		if got, ok := LastNumber(text); !ok || got.Within(1e300, got) {
			t.Errorf("%.20q has the value %v, want a number without one", text, got.Value)
		}
	}
}

func TestToleranceIsExact(t *testing.T) {
	a, _ := LastNumber("0.4")
	b, _ := LastNumber("0.3")
	if !a.Within(0.1, b) || a.Within(0.0999, b) {
		t.Error("0.4 is exactly 0.1 from 0.3")
	}
}

func TestChoices(t *testing.T) {
	for reply, want := range map[string]string{
		"B": "B", "b": "B", "(c)": "C", "A": "A", "A.": "A", "I": "I", "Ｂ": "B", "B) Vitamin C": "B", "D - Rome": "D", `\boxed{\text{C}}`: "C", "$B$": "B",
		"The correct answer is: **B. Lisbon**": "B", "**Answer:** (d)": "D", `{"answer": "C"}`: "C", "<answer>A</answer>": "A", "answer: b": "B",
		"The answer is A because it rains.": "A", "Answer: A Paris is": "", "The answer is a prime.": "", "Answer: I think B fits.": "B",
		"I would choose C.": "C", "I think it's B.": "B", "I'd say D": "D", "It must be C, I think.": "C", "答案是B。": "B", "정답은 C입니다.": "C",
		"The answer is B, not A.": "B", "Not A. B.": "B", "It is not A, it is C.": "C", "The answer is not A.": "", "It isn't A or B, so C.": "C",
		"A is wrong. B is correct. C is wrong.": "B", "Option A is incorrect, and option D fits.": "D", "The answer is B and C is wrong.": "B",
		"The answer is A. No wait, A is wrong; it's C.": "C", "Answer: A. Actually, it's B.": "B", "The answer is C. If the answer is A, nothing fits.": "C",
		"A. Paris\nB. Lisbon\nC. Rome\n\nC": "C", "A. Paris\nB. Lisbon\n\nThe answer is B.": "B", "C\n\nOption A has no coast.": "C",
		"A. Paris\nB. Lisbon": "AB", "The answer is A or B.": "AB", "Answer: A, C": "AC", "(A) or (B)": "AB", "Both B and D.": "BD", "A/B": "AB",
		"The answer is either B or C.": "BC", "A or B is correct.": "AB", "It could be A. It could be B.": "AB", "A\nB\nC\nD": "ABCD",
		"I cannot tell.": "", "A good question.": "", "Take vitamin C daily.": "", "In the U.S. it is 5 °C.": "", "I'm using C++.": "", "Neither A nor B.": "",
	} {
		if got := strings.Join(Choices(reply), ""); got != want {
			t.Errorf("%q chooses %q, want %q", reply, got, want)
		}
	}
}

func TestHasWord(t *testing.T) {
	for _, c := range []struct {
		word, text string
		want       bool
	}{
		{"5", "−5", false}, {"5", "-$5", false}, {"5", "1/5", false}, {"5", "5/8", false}, {"5", "5,000", false}, {"5", ".5", false}, {"5", "$5.", true},
		{"5", "3–5", true}, {"3", "3-5", true}, {"-5", "3-5", false}, {"-5", "is −5", true}, {"1/5", "about 1/5.", true}, {"19", "COVID-19", true},
		{"7", "答えは１７", false}, {"7", "答えは７です", true}, {"七", "十七", false}, {"서울", "동서울", false}, {"Paris", "Paris입니다", true},
		{"ກາ", "ກາເຟ", true}, {"ก", "กี", false}, {"new york", "New\u00a0\nYork", true}, {"strasse", "Straße", true}, {"yes", "y\u200bes", true},
	} {
		if got := HasWord(Fold(c.text), Fold(c.word)); got != c.want {
			t.Errorf("%q in %q: %v", c.word, c.text, got)
		}
	}
}

func TestWithoutReasoning(t *testing.T) {
	for reply, want := range map[string]string{
		" <THINK>a</THINK> b": "b", "<think>a</think><think>b</think>c": "c", "[THINK]a[/THINK]b": "b", "a</think>b</think>c": "b</think>c",
		"<think>a `</think>` b</think>c": "c", "Use <think>a</think> here": "Use <think>a</think> here", "It ends in `</think>`.": "It ends in `</think>`.",
	} {
		if got := WithoutReasoning(reply); got != want {
			t.Errorf("%q leaves %q, want %q", reply, got, want)
		}
	}
}

func TestExtractors(t *testing.T) {
	for _, c := range []struct{ how, reply, want string }{
		{"json", `See {this}: {"a":"}"} [1].`, `{"a":"}"}`}, {"json", "```JSON\n1\n```\n{}", "1"}, {"json", `so [1, 2]`, `[1, 2]`},
		{"json", `{"a":{"b":1},"c":`, ""}, {"json", strings.Repeat("[", 1<<20), ""},
		{"boxed", `\boxed{1} \boxed {\{2\}}`, `\{2\}`}, {"boxed", `\boxed{1} \boxed{2`, ""}, {"boxed", `\boxed{\text{a}}`, "a"}, {"boxed", `\boxed{\text{a}b}`, `\text{a}b`},
		{"last_line", "a\r\nb\r\n \n", "b"}, {`A: (\w)|B: (\w)`, "A: x B: y", "y"}, {`A: (\w)`, "A:\u00a0x", "x"}, {`(\d*)`, "is 12.", "12"},
	} {
		extractor, err := NewExtractor(c.how)
		if err != nil {
			t.Fatal(err)
		}
		if got := extractor.From(c.reply); got != c.want {
			t.Errorf("%s of %.40q is %.40q, want %q", c.how, c.reply, got, c.want)
		}
	}
}

func pick(random *rand.Rand, options ...string) string { return options[random.IntN(len(options))] }

// prose has no number, no option, no tag and no bracket.
func prose(random *rand.Rand) string {
	var words []string
	for range random.IntN(12) {
		words = append(words, pick(random, "Yes. A careful", "I think", "café", "東京", "a", "can't", "so", "rain", "“well”", "done.\n", "X-ray", "—"))
	}
	return strings.Join(append(words, "words."), " ") + " "
}

func forAll(t *testing.T, property func(random *rand.Rand) error) {
	t.Helper()
	for seed := range uint64(500) {
		if err := property(rand.New(rand.NewPCG(seed, 1))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestAnyNumberIsReadInAnySpelling(t *testing.T) {
	forAll(t, func(random *rand.Rand) error {
		n, d := random.Int64N(1e9), random.Int64N(99)+1
		grouped := strconv.FormatInt(n, 10)
		for i := len(grouped) - 3; i > 0; i -= 3 {
			grouped = grouped[:i] + pick(random, ",", "{,}", "\u2009") + grouped[i:]
		}
		spellings := map[string]*big.Rat{
			grouped: big.NewRat(n, 1), "$" + grouped + ".50": big.NewRat(2*n+1, 2), fmt.Sprintf("%de-2", n): big.NewRat(n, 100),
			fmt.Sprintf("%d/%d", n, d): big.NewRat(n, d), fmt.Sprintf(`\frac{%d}{%d}`, n, d): big.NewRat(n, d),
		}
		for spelling, want := range spellings {
			sign := pick(random, "", "-", "−")
			if sign != "" {
				want.Neg(want)
			}
			text := fmt.Sprintf("%d %s%s%s %s", d, prose(random), sign, spelling, prose(random))
			if got, ok := LastNumber(text); !ok || got.Value.Cmp(want) != 0 {
				return fmt.Errorf("%q holds %q, want %s", text, got.Text, want)
			}
		}
		return nil
	})
}

func TestTheLastDeclaredOptionWins(t *testing.T) {
	forAll(t, func(random *rand.Rand) error {
		declare := func(letter string) string {
			return prose(random) + fmt.Sprintf(pick(random, "The answer is %s.", "Answer: (%s)", `\boxed{%s}`, "\n**%s**\n", "Option %s is correct."), letter) + "\n"
		}
		first, last := pick(random, "A", "B", "C", "J"), pick(random, "A", "B", "C", "J")
		text := declare(first) + declare(last) + prose(random)
		if got := Choices(text); !slices.Equal(got, []string{last}) {
			return fmt.Errorf("%q chooses %v", text, got)
		}
		if text := prose(random); len(Choices(text)) > 0 {
			return fmt.Errorf("%q chooses %v", text, Choices(text))
		}
		return nil
	})
}

func TestTypographyChangesNoReading(t *testing.T) {
	forAll(t, func(random *rand.Rand) error {
		text := prose(random)
		retyped := strings.NewReplacer(" ", pick(random, "\u00a0", "\u3000", "  ", "\u200b "), "'", pick(random, "’", "ʼ"), "“", pick(random, `"`, "„")).Replace(text)
		retyped = norm.NFD.String(strings.ToUpper(retyped))
		word := Fold(pick(random, strings.Fields(text)...))
		switch {
		case Fold(text) != Fold(retyped), Fold(Fold(retyped)) != Fold(retyped):
			return fmt.Errorf("%q and %q fold differently", text, retyped)
		case !HasWord(Fold(retyped), word), HasWord(Fold(retyped), "caf"):
			return fmt.Errorf("%q has the word %q, and not caf", retyped, word)
		case F1(SquadWords(text), SquadWords(retyped)) != 1:
			return fmt.Errorf("%q and %q have different words", text, retyped)
		}
		return nil
	})
}

func TestF1IsSymmetricAndFallsWithExtraWords(t *testing.T) {
	forAll(t, func(random *rand.Rand) error {
		a, b := SquadWords(prose(random)), SquadWords(prose(random))
		if score := F1(a, b); score != F1(b, a) || score > 1 || F1(append(a, "extra"), b) >= score {
			return fmt.Errorf("%v and %v score %v", a, b, score)
		}
		return nil
	})
}

func TestWhatIsWrappedIsFoundAgain(t *testing.T) {
	forAll(t, func(random *rand.Rand) error {
		answer := strings.TrimSpace(prose(random))
		value, _ := json.Marshal(map[string]any{"}" + answer: []string{"```", "["}})
		line := strings.ReplaceAll(answer, "\n", "")
		for _, c := range []struct{ got, want string }{
			{WithoutReasoning(pick(random, "<think>", "", "\n<thinking>") + prose(random) + "</think>\n" + answer), answer},
			{WithoutReasoning("<think>" + answer), ""},
			{WithoutReasoning(answer), answer},
			{lastJSON(prose(random) + pick(random, "", "{ ", "[see ") + string(value) + prose(random)), string(value)},
			{lastBoxed(prose(random) + `\boxed{0} \boxed{{` + answer + "}}" + prose(random)), "{" + answer + "}"},
			{lastLine(prose(random) + "\n" + line + "\n\n"), line},
		} {
			if c.got != c.want {
				return fmt.Errorf("found %q, want %q", c.got, c.want)
			}
		}
		return nil
	})
}

func TestNumeralsOfOtherCountriesAreKnownToSplit(t *testing.T) {
	for _, text := range []string{"12,5", "-0,500", "1.234,5", "1.234.567", "1 234", "1\u00a0234,5", "1'234.5", "12,50 €", "EUR 12,5"} {
		if !IsSplit(text) {
			t.Errorf("%q is taken to be read whole", text)
		}
	}
	for _, text := range []string{"12.50", "007.0", "$1,234.50", "12,34,567", "1\u00a0234", "1 1/2", "1.5e3", "3-5", "CO2 5", "2 + 3,5 is not it\n#### 7"} {
		if IsSplit(text) {
			t.Errorf("%q is taken to split", text)
		}
	}
}

// BenchmarkGrowth reports how many times longer each reader takes on 1 MB than on 100 KB, for its worst text.
func BenchmarkGrowth(b *testing.B) {
	readers := map[string]func(string){
		"number": func(text string) { LastNumber(text) }, "choice": func(text string) { Choices(text) },
		"word": func(text string) { HasWord(Fold(text), "aa") }, "f1": func(text string) { F1(SquadWords(text), []string{"a"}) },
		"reasoning": func(text string) { WithoutReasoning(text) }, "json": func(text string) { lastJSON(text) }, "boxed": func(text string) { lastBoxed(text) },
	}
	units := []string{"She pays $1,200 for café number 3, so B. ", "a", "1", "1,", "x1", "[", `{"a":x`, `\boxed{`, "<think></think>", "A or ", "Answer: A\n"}
	for name, read := range readers {
		b.Run(name, func(b *testing.B) {
			worst := 0.0
			for _, unit := range units {
				small := strings.Repeat(unit, 100_000/len(unit))
				worst = max(worst, seconds(read, strings.Repeat(small, 10))/seconds(read, small))
			}
			b.ReportMetric(worst, "1MB/100KB")
		})
	}
}

// seconds is the processor time of one reading. A quick one is repeated, so that the clock can tell.
func seconds(read func(string), text string) float64 {
	runtime.GC()
	started := testenv.ProcessorTime()
	for times := 1; ; times++ {
		read(text)
		if used := testenv.ProcessorTime() - started; used > 30*time.Millisecond {
			return used.Seconds() / float64(times)
		}
	}
}
