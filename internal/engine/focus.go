package engine

import (
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
)

// Every release is rendered, whichever units a command is about, so nothing in
// this file has any effect. Each name goes with its last caller.

// DefinitionOf stands for the CRDs of an API group.
func DefinitionOf(group string) object.ID { return object.ID{Kind: crdKind, Name: "any." + group} }

// SeekAll does nothing.
func (c *Cluster) SeekAll() {}

type demand struct{}

func (c *Cluster) demandFor(*Unit) demand { return demand{} }

func (r *releaseRun) scope(demand) (proceed bool, err error) { return true, nil }

func (e *Engine) traitsOf(*locatedChart) helm.Traits { return helm.Traits{} }
