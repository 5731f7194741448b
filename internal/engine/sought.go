package engine

// LookedFor lists the names in its artifact that a render listed or asked the
// kind of, whether or not they exist.
func (r *Rendering) LookedFor() []string {
	var names []string
	for _, q := range r.asked {
		if q.Topic == aboutKind || q.Topic == aboutListing {
			names = append(names, q.Subject)
		}
	}
	return names
}
