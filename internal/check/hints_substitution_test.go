package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestHintsAboutSubstitution(t *testing.T) {
	const quoted = "${quote:='}${A}${quote:='}"
	const optOut = "annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}, name:"
	const optional = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}"
	const variables = "postBuild: {substitute: {A: b}}"
	quoting, inBlock := replacing("a: ${A}", "a: "+quoted), replacing("a: ${A}", "a: |\n    ${A}")
	escaping, optingOut := replacing("${", "$${"), replacing("{name: web", "{"+optOut+" web")
	named := func(name string) string { return fixture.ConfigMap("default", "'"+name+"'", "") }
	followEach(t, map[string]guide{
		"a variable that is not set": guided(substituting("a: x${GONE}", "A: b"), "set it in postBuild",
			replacing("A: b", "GONE: b"), replacing("GONE", "GONE:=value"), escaping),
		"a misspelt variable": guided(substituting("a: ${REGOIN}", "REGION: eu"), "did you mean REGION?",
			replacing("REGOIN", "REGION")),
		"a script's variable": guided(substituting("a.sh: |\n    N=1\n    echo ${N}", "A: b"),
			"belongs to the script: write $${N}", escaping),
		"a dashboard's variable": guided(substituting("datasource: x${DS_MAIN}", "A: b"),
			"belongs to the dashboard: write $${DS_MAIN}", escaping),
		"a group of a pattern": guided(substituting("a: x${1}", "A: b"), "cannot have that name", escaping),
		"a bad name": guided(substituting("a: b", "my-name: b"), "use only letters, digits and _",
			replacing("my-name", "my_name")),
		"a bad expression":         guided(substituting("a: x${a.b}", "A: b"), "write $${ for ${", escaping, optingOut),
		"a value that breaks YAML": guided(substituting("a: ${A}", "A: 'b: c'"), quoted, quoting, inBlock),
		"a number":                 guided(substituting("a: ${A}", "A: '1.10'"), quoted, quoting),
		"a comment":                guided(substituting("a: ${A}", "A: 'b #c'"), quoted, quoting, inBlock),
		"a backslash": guided(substituting("a: |\n    x \n    ${A}", `A: 'C:\temp'`),
			"remove spaces at the ends of its lines", replacing("x \n", "x\n")),
		"newlines": guided(substituting("a: ${A}", `A: "b\nc"`), "write the value on one line", replacing(`\n`,
			",")),
		"two dollars": guided(substituting("a: pa$$!", "A: b"), "write $$$$", replacing("$$", "$$$$"), optingOut),
		"inside base64": guided(app(manifest("v1", "Secret", "login", "data: {a: JHtBfQ==}"), variables),
			"with stringData", replacing("data: {a: JHtBfQ==}", "stringData: {a: '${A}'}")),
		"a name that opts out": guided(replaced(app(named("web-${A}"), variables), "{name: 'web", "{"+optOut+" 'web"),
			"use a fixed name", replacing("-${A}", ""), replacing(optOut, "name:")),
		"no variables": guided(app(web("a: '${MODE:=fast}'"), optional), "substituteStrategy: Always",
			replacing("postBuild: {", "postBuild: {substituteStrategy: Always, "),
			replacing("postBuild: {", "postBuild: {substitute: {A: b}, ")),
		"no postBuild": guided(app(named("web-${A}"), "# more"), "add one that sets the variable",
			replacing("# more", variables)),
		"one name twice": guided(app(named("${A}")+named("${B}"), "postBuild: {substitute: {A: web, B: web}}"),
			"give the variables in their names different values", replacing("B: web", "B: site")),
		"no name": guided(app(named("${A}")+web("a: b"), "postBuild: {substitute: {A: '12'}}"),
			"give the variable a value that is a string", replacing("'12'", "site")),
	})
}
