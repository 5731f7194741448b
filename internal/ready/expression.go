package ready

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// readyEnvironment is that of NewExpression in fluxcd/pkg/runtime/cel.
var readyEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	unit := cel.ObjectType("google.protobuf.Struct")
	return cel.NewEnv(cel.Variable("self", unit), cel.Variable("dep", unit), cel.HomogeneousAggregateLiterals(),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders())
})

// compileReady compiles a readyExpr. Flux refuses one that is not known to give a
// boolean before it runs, such as a bare field.
func compileReady(expression string) (cel.Program, error) {
	environment, err := readyEnvironment()
	if err != nil {
		return nil, err
	}
	parsed, issues := environment.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if output := parsed.OutputType(); !output.IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("its type is %s and not bool; compare it with a value, as in == true", output)
	}
	return environment.Program(parsed, cel.CostLimit(1_000_000), cel.EvalOptions(cel.OptPartialEval))
}

// evaluateReady evaluates a readyExpr. The answer is not known if the expression
// reads what only a live object has.
func evaluateReady(program cel.Program, self, dependency *flux.Definition) (holds, known bool, err error) {
	variables := map[string]any{}
	var unknown []*cel.AttributePatternType
	for name, definition := range map[string]*flux.Definition{"self": self, "dep": dependency} {
		fields, err := asControllerSees(definition)
		if err != nil {
			return false, false, err
		}
		variables[name] = fields
		for _, field := range unknownFields(fields, definition.Manifest.Placeholders) {
			unknown = append(unknown, patternOf(name, field))
		}
	}
	activation, err := cel.PartialVars(variables, unknown...)
	if err != nil {
		return false, false, err
	}
	value, _, err := program.Eval(activation)
	if err != nil {
		return false, false, err
	}
	holds, known = value.Value().(bool)
	return holds, known, nil
}

// asControllerSees returns a unit's fields after they have been through its Go type,
// which leaves out most that are false or empty.
func asControllerSees(definition *flux.Definition) (map[string]any, error) {
	if definition.Release != nil {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(definition.Release)
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(definition.Kustomization)
}

// unknownFields returns those that the API server or a controller sets, and those
// that hold a placeholder.
func unknownFields(fields map[string]any, placeholders object.Placeholders) []object.Path {
	unknown := []object.Path{{"status"}}
	for _, name := range strings.Fields("generation uid resourceVersion creationTimestamp finalizers managedFields") {
		unknown = append(unknown, object.Path{"metadata", name})
	}
	for _, defaulted := range []string{
		"spec chart spec version", "spec chart spec reconcileStrategy", "spec chart spec verify provider",
		"spec uninstall deletionPropagation",
	} {
		field := strings.Fields(defaulted)
		if _, isSet := object.Get(fields, field...); !isSet {
			unknown = append(unknown, field)
		}
	}
	object.Leaves(fields, func(at object.Path, leaf any) {
		if placeholders.In(object.String(leaf)) {
			unknown = append(unknown, slices.Clone(at))
		}
	})
	return unknown
}

func patternOf(variable string, field object.Path) *cel.AttributePatternType {
	pattern := cel.AttributePattern(variable)
	for _, step := range field {
		if _, err := strconv.Atoi(step); err == nil {
			pattern = pattern.Wildcard() // It may be an index or a key.
		} else {
			pattern = pattern.QualString(step)
		}
	}
	return pattern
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
