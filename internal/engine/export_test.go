package engine

// Len counts all that a store keeps.
func (s *Store) Len() int {
	count := s.servers.Len() + s.definitions.Len() + s.instances.Len() + s.derived.Len() + s.values.Len() +
		s.defines.Len() + s.declares.Len() + s.contents.Len() + s.addresses.Len() + s.decoded.Len()
	for _, m := range []*renderMemo{&s.renders, &s.builds} {
		count += m.questions.Len() + m.results.Len()
	}
	return count
}

// Renders counts the renders of units that a store keeps.
func (s *Store) Renders() int { return s.renders.results.Len() }
