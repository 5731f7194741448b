// Package objecttest generates values and YAML for property tests. They are made
// of the words that YAML libraries, or versions of YAML, disagree about.
package objecttest

import (
	"flag"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Check tests a property on the same inputs every time. To try others, pass
// -rapid.seed and -rapid.checks.
func Check(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	settings := map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(settings, given.Name) })
	for name, value := range settings {
		// Unlike flag.Set, this does not count as given for the next test.
		if err := flag.Lookup(name).Value.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// Pick draws one of the choices. Failures shrink towards the first.
func Pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "pick") }

// Join draws up to most pieces, and joins them.
func Join(t *rapid.T, most int, pieces ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most).Draw(t, "pieces"), "")
}

func word(t *rapid.T) string {
	return Pick(t, "a", "b", "two words", "true", "True", "yes", "No", "on", "y", "null", "~", "", "1", "-0", "+1",
		"010", "08", "0o7", "0x1F", "0b11",
		"1_000", "1.10", "1.0", "-0.0", "1e3", "1e-7", ".5", "1:20", "9007199254740993", "18446744073709551615", "1e21",
		".inf", "+.inf", "-.inf",
		"2024-01-02", "2024-01-02T03:04:05Z", "=", "<<", "é", "<a&b>")
}

// Text draws a string.
func Text(t *rapid.T) string {
	if Pick(t, true, false) {
		return word(t)
	}
	return Join(t, 5, "a", " ", "\n", "b\n", "\t", ": ", " #", "- ", "'", `"`, `\`, "{", "*", "---", "\r", "é", "😀",
		"\u00a0", "\u0085", "\u2028", "\x7f", "\x01", strings.Repeat("long text ", 9))
}

// Value draws a JSON-shaped value.
func Value(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 2+2*min(depth, 1)).Draw(t, "kind") {
	case 0, 1:
		return Text(t)
	case 2:
		return Pick[any](t, nil, true, int64(0), int64(-7), int64(1<<53+1), 2.5, 1e6, 1e7+0.5, 1e-7, 1e18, 1e21)
	case 3:
		items := make([]any, rapid.IntRange(0, 3).Draw(t, "items"))
		for i := range items {
			items[i] = Value(t, depth-1)
		}
		return items
	}
	return Map(t, depth)
}

// Map draws a JSON-shaped map.
func Map(t *rapid.T, depth int) map[string]any {
	fields := map[string]any{}
	for i := range rapid.IntRange(0, 3).Draw(t, "keys") {
		key := "k" + strconv.Itoa(i)
		if i == 1 {
			key = Text(t)
		}
		fields[key] = Value(t, depth-1)
	}
	return fields
}

// YAML draws a block map whose lines begin with indent. A few do not parse.
func YAML(t *rapid.T, indent string, depth int) string {
	var text strings.Builder
	for i := range rapid.IntRange(1, 3).Draw(t, "keys") {
		key := "k" + strconv.Itoa(i)
		if i == 2 {
			key = Pick(t, key, "k0", `"k0"`, `"on"`, word(t))
		}
		text.WriteString(indent + key + ":" + yamlValue(t, indent, depth))
	}
	return text.String()
}

func yamlValue(t *rapid.T, indent string, depth int) string {
	inner := indent + "  "
	switch rapid.IntRange(0, 4+2*min(depth, 1)).Draw(t, "style") {
	case 0:
		return " " + word(t) + Pick(t, "\n", "\n", " # note\n", "\n\n", "\n"+inner+"more\n", "\n"+indent+"# note\n")
	case 1:
		return " " + Pick(t, strconv.Quote(Text(t)), "'"+word(t)+"'", "'a\n\n"+inner+"b'", `"\u00e9\ud83d"`,
			`"\U0001F600"`, `"\U00110000"`, `"\U0000D83D"`) + "\n"
	case 2:
		return " " + Pick(t, "|", "|-", ">", ">-", "|+", ">+", "|2") + "\n" +
			Join(t, 4, inner+"a\n", "\n", inner+" b\n", inner+"c \n", inner+"\td\n", inner+"\n", inner+"  \n",
				inner+"# e\n", inner+strings.Repeat("long text ", 9)+"f\n")
	case 3:
		return " " + Pick(t, "[]", "{}", "["+word(t)+", a]", "{a: "+word(t)+"}") + "\n"
	case 4:
		return " " + Pick(t, "a", "b", "1", "&x a", "&x {a: b}", "!!str 1", "!!float 1", "!!binary YQ==",
			"[&x {a: b}, *x]", "[&x {a: b}, {<<: *x}]") + "\n"
	case 5:
		dash := Pick(t, indent, inner)
		return "\n" + dash + "-" + yamlValue(t, dash, depth-1) + dash + "- " +
			strings.TrimLeft(YAML(t, dash+"  ", depth-1), " ")
	}
	return "\n" + YAML(t, inner, depth-1)
}
