package ready

import (
	"errors"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/preflux/preflux/object"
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

// CheckHealthExpression returns why an entry of healthCheckExprs does not compile. It
// does not check types, since Flux does not.
func CheckHealthExpression(expression string) error {
	environment, err := readyEnvironment()
	if err != nil {
		return err
	}
	parsed, issues := environment.Parse(expression)
	if issues.Err() != nil {
		return errors.New(issues.Errors()[0].Message)
	}
	_, err = environment.Program(parsed, cel.EvalOptions(cel.OptOptimize))
	return err
}
