package result

// An Assumption is something that the repository does not say, and that the verdict
// on a unit takes on trust. With none, a run with a closed world agrees.
type Assumption struct {
	Kind    AssumptionKind `json:"kind"`
	What    string         `json:"what"`
	Cluster string         `json:"cluster,omitempty"`
	Unit    string         `json:"unit"` // KIND/NAMESPACE/NAME
	Hint    string         `json:"hint"` // how to settle it
	// Reported says that a warning tells of it too, unless that is silenced.
	Reported bool `json:"-"`
}

// An AssumptionKind says what an [Assumption] is about.
type AssumptionKind string

// The kinds of assumption.
const (
	AssumedValue  AssumptionKind = "value"  // a variable, key or document of values that only the cluster has
	AssumedObject AssumptionKind = "object" // a Secret, a namespace or the like, taken to exist
	AssumedGroup  AssumptionKind = "group"  // an API group whose objects are not validated
	AssumedOther  AssumptionKind = "other"
)

// Assumed counts assumptions by kind. One that several units share counts once.
type Assumed struct {
	Values  int `json:"values"`
	Objects int `json:"objects"`
	Groups  int `json:"groups"`
	Other   int `json:"other,omitempty"`
}

// Count returns the counts of a list of assumptions.
func Count(assumptions []Assumption) Assumed {
	counts, seen := map[AssumptionKind]int{}, map[string]bool{}
	for _, a := range assumptions {
		if !seen[a.What] {
			seen[a.What] = true
			counts[a.Kind]++
		}
	}
	return Assumed{
		Values: counts[AssumedValue], Objects: counts[AssumedObject], Groups: counts[AssumedGroup],
		Other: counts[AssumedOther],
	}
}
