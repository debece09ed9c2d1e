package reading

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxDigits bounds what is worked out exactly. A model that repeats a digit for pages has given no answer.
const maxDigits = 1000

// A Number is one that a text holds.
type Number struct {
	// Text is its plain spelling.
	Text string
	// Value is nil for a division by zero, and for a number of more than maxDigits.
	Value *big.Rat
}

// Within reports whether two numbers are at most tolerance apart. It is exact, so 0.3 is within 0.1 of 0.2.
func (n Number) Within(tolerance float64, other Number) bool {
	if n.Value == nil || other.Value == nil {
		return false
	}
	limit, _ := new(big.Rat).SetString(strconv.FormatFloat(tolerance, 'g', -1, 64))
	gap := new(big.Rat).Sub(n.Value, other.Value)
	return gap.Abs(gap).Cmp(limit) <= 0
}

const (
	decimal        = `(?:\d+(?:\.\d+)?|\.\d+)`
	exponent       = `\^(?:\{[-+]?\d+\}|\([-+]?\d+\)|[-+]?\d+)`
	groupSeparator = `,\\!|\{,\}|\\,|[,\x{a0}\x{2009}\x{202f}]`
)

type numberPatterns struct{ separator, digitGroups, thousands, latexFraction, superscript, number, currencyCode *regexp.Regexp }

var numerals = sync.OnceValue(func() numberPatterns {
	return numberPatterns{
		separator:     regexp.MustCompile(groupSeparator),
		digitGroups:   regexp.MustCompile(`(?:\d+\.)?\d+(?:(?:` + groupSeparator + `)\d+)+`),
		thousands:     regexp.MustCompile(`^(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})$`),
		latexFraction: regexp.MustCompile(`(\d ?)?\\[dtc]?frac ?(?:\{ ?(-?` + decimal + `) ?\}|(\d)) ?(?:\{ ?(-?` + decimal + `) ?\}|(\d))`),
		superscript:   regexp.MustCompile(`⁻?[⁰¹²³⁴-⁹]+`),
		number: regexp.MustCompile(`(?P<mantissa>` + decimal + `)(?:` +
			` (?P<over>\d+)/(?P<under>\d+)` +
			`|(?:/| / )(?P<divisor>-?` + decimal + `)` +
			`|[eE](?P<tens>[-+]?\d+)` +
			`| ?(?:×|x|\*|·|\\times|\\cdot) ?10(?P<timesTen>` + exponent + `)` +
			`|(?P<power>` + exponent + `))?`),
		currencyCode: regexp.MustCompile(`(?:USD|EUR|GBP|INR|CHF|JPY|Rs|\dx|\\[a-z]+)$`),
	}
})

// LastNumber returns the last number in a text. The digits of a name or a unit, as in CO2 and cm^2, are none.
func LastNumber(text string) (Number, bool) {
	text = plainNumerals(text)
	matches := numerals().number.FindAllStringIndex(text, -1)
	for i := len(matches) - 1; i >= 0; i-- {
		before, written := text[:matches[i][0]], text[matches[i][0]:matches[i][1]]
		if written[0] == '.' && !opensNumber(before) && !isNegated(before) {
			before = text[:len(before)+1]
			written = written[1:]
		}
		if isPartOfName(before) {
			continue
		}
		n := evaluate(written)
		if isNegated(before) || strings.EqualFold(tail(before, len("negative ")), "negative ") {
			n = n.negated()
		}
		return n, true
	}
	return Number{}, false
}

func tail(text string, n int) string { return text[max(len(text)-n, 0):] }

func isPartOfName(before string) bool {
	if r := lastRune(before); unicode.IsLetter(r) && joinsWords(r) {
		return !numerals().currencyCode.MatchString(tail(before, 16))
	}
	raised := strings.TrimRight(tail(before, 3), "{(-")
	return strings.HasSuffix(raised, "^") || strings.HasSuffix(before, "_{")
}

func (n Number) negated() Number {
	n.Text = "-" + n.Text
	if n.Value != nil {
		n.Value = new(big.Rat).Neg(n.Value)
	}
	return n
}

// plainNumerals respells every number with ASCII digits, no thousands, and a bar for a fraction.
func plainNumerals(text string) string {
	p := numerals()
	if !isASCII(text) {
		text = p.superscript.ReplaceAllStringFunc(text, func(raised string) string { return "^" + norm.NFKC.String(raised) })
		text = plainDigits(text)
	}
	text = Plain(p.digitGroups.ReplaceAllStringFunc(text, func(groups string) string {
		if commas := p.separator.ReplaceAllString(groups, ","); p.thousands.MatchString(commas) {
			return strings.ReplaceAll(commas, ",", "")
		}
		return groups
	}))
	if !strings.Contains(text, "frac") {
		return text
	}
	return p.latexFraction.ReplaceAllStringFunc(text, func(fraction string) string {
		parts := p.latexFraction.FindStringSubmatch(fraction)
		whole := strings.TrimSpace(parts[1])
		if whole != "" {
			whole += " "
		}
		return whole + parts[2] + parts[3] + "/" + parts[4] + parts[5]
	})
}

func plainDigits(text string) string {
	var plain strings.Builder
	previous := ' '
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII && unicode.IsDigit(r):
			plain.WriteRune('0' + digitValue(r))
		case r == '⁄':
			plain.WriteByte('/')
		case r >= '¼' && r <= '¾', r >= '⅐' && r <= '⅞':
			if unicode.IsDigit(previous) {
				plain.WriteByte(' ')
			}
			plain.WriteString(strings.Replace(norm.NFKC.String(string(r)), "⁄", "/", 1))
		default:
			plain.WriteRune(r)
		}
		previous = r
	}
	return plain.String()
}

// digitValue relies on Unicode's promise that each script's digits stand in a row, from zero.
func digitValue(digit rune) rune {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return (digit - zero) % 10
}

func evaluate(written string) Number {
	n := Number{Text: written}
	if len(written) > maxDigits {
		return n
	}
	pattern := numerals().number
	match := pattern.FindStringSubmatch(written)
	part := func(name string) string { return match[pattern.SubexpIndex(name)] }
	mantissa := rational(part("mantissa"))
	switch {
	case part("under") != "":
		n.Value = quotient(rational(part("over")), rational(part("under")))
		if n.Value != nil && mantissa.IsInt() && n.Value.Cmp(big.NewRat(1, 1)) < 0 {
			n.Value.Add(n.Value, mantissa)
		} else {
			n.Text = part("over") + "/" + part("under")
		}
	case part("divisor") != "":
		n.Value = quotient(mantissa, rational(part("divisor")))
	case part("tens")+part("timesTen") != "":
		if scale := power(big.NewRat(10, 1), part("tens")+part("timesTen")); scale != nil {
			n.Value = scale.Mul(scale, mantissa)
		}
	case part("power") != "":
		n.Value = power(mantissa, part("power"))
	default:
		n.Value = mantissa
	}
	return n
}

func rational(decimal string) *big.Rat {
	value, _ := new(big.Rat).SetString(decimal)
	return value
}

func quotient(a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		return nil
	}
	return new(big.Rat).Quo(a, b)
}

func power(base *big.Rat, exponent string) *big.Rat {
	n, err := strconv.Atoi(strings.Trim(exponent, "^{}()"))
	if err != nil || n < -maxDigits || n > maxDigits {
		return nil
	}
	times := big.NewInt(int64(max(n, -n)))
	raised := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
	if n < 0 {
		return quotient(big.NewRat(1, 1), raised)
	}
	return raised
}

// loneNumeral is a text whose digits all stand in one run, in groups as some country writes them.
var loneNumeral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\D*[^\pL\d])?\d+(?:[.,'’ \x{a0}\x{2009}\x{202f}]\d+)+\D*$`)
})

// IsSplit reports whether a text holds one numeral of which LastNumber takes only the end, as of 12,5 or 1.234.567.
func IsSplit(text string) bool {
	if !loneNumeral().MatchString(text) {
		return false
	}
	last, _ := LastNumber(text)
	return digitsIn(last.Text) < digitsIn(text)
}

func digitsIn(text string) (count int) {
	for _, r := range text {
		if '0' <= r && r <= '9' {
			count++
		}
	}
	return count
}
