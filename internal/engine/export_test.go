package engine

// Len counts all that a store keeps.
func (s *Store) Len() int {
	count := s.servers.Len() + s.definitions.Len() + s.instances.Len() + s.derived.Len()
	for _, m := range []*renderMemo{&s.renders, &s.builds} {
		count += m.questions.Len() + m.results.Len()
	}
	return count
}
