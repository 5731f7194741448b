package check

import (
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/preflux/preflux/internal/object"
)

// readyEnvironment is that of NewExpression in fluxcd/pkg/runtime/cel.
var readyEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("self", cel.DynType), cel.Variable("dep", cel.DynType),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders())
})

// evaluateReady evaluates a readyExpr. The answer is not known if the expression
// reads what only a live object has.
func evaluateReady(expression string, self, dependency *object.Object) (holds, known bool, err error) {
	environment, err := readyEnvironment()
	if err != nil {
		return false, false, err
	}
	parsed, issues := environment.Compile(expression)
	if issues.Err() != nil {
		return false, false, issues.Err()
	}
	program, err := environment.Program(parsed, cel.CostLimit(1_000_000), cel.EvalOptions(cel.OptPartialEval))
	if err != nil {
		return false, false, err
	}
	variables, err := cel.PartialVars(map[string]any{"self": self.Fields(), "dep": dependency.Fields()},
		cel.AttributePattern("dep").QualString("status"), cel.AttributePattern("self").QualString("status"))
	if err != nil {
		return false, false, err
	}
	if value, _, _ := program.Eval(variables); value != nil {
		holds, known = value.Value().(bool)
	}
	return holds, known, nil
}
