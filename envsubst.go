package preflux

import (
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/envsubst"
)

// Envsubst returns what flux envsubst prints for the input, but leaves alone the
// documents that opt out of substitution. With strict, a variable that is not
// set is an error. Of the options, it uses Substitution, KubeVersion, FailOn and
// Limits.
func Envsubst(input File, variables map[string]string, strict bool, options Options) (string, *Report, error) {
	server, err := apiserver.New(options.KubeVersion)
	if err == nil {
		err = checkSubstitution(options.Substitution)
	}
	if err != nil {
		return "", nil, err
	}
	stream := &envsubst.Stream{
		Name: input.Name, Variables: variables, Strict: strict, Typed: options.Substitution == "typed", Server: server, Limits: options.Limits.OrDefault(),
	}
	output, findings, err := stream.Run(string(input.Data))
	failed := slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error || options.FailOn == string(Warning) })
	return output, &Report{Findings: findings, Failed: failed}, err
}
