package helm

// Traits is empty: only a render shows what a chart does.
type Traits struct{}
