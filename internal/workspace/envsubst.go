package workspace

import (
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/envsubst"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Envsubst returns what flux envsubst prints for the input, but leaves alone the
// documents that opt out of substitution. With strict, a variable that is not
// set is an error.
func Envsubst(
	input option.File, variables map[string]string, strict bool, config option.Config, options option.Call,
) (string, *result.Report, error) {
	server, err := apiserver.New(config.KubeVersion)
	if err == nil {
		err = checkSubstitution(options.Substitution)
	}
	if err != nil {
		return "", nil, err
	}
	stream := &envsubst.Stream{
		Name: input.Name, Variables: variables, Strict: strict, Typed: options.Substitution == "typed", Server: server,
		Limits: limit.Limits(config.Limits).OrDefault(),
	}
	output, findings, err := stream.Run(string(input.Data))
	failed := slices.ContainsFunc(findings, func(f result.Finding) bool {
		return f.Severity == result.Error || options.FailOn == string(result.Warning)
	})
	return output, &result.Report{Findings: findings, Failed: failed}, err
}
