// Package secrecy decides what may be shown of objects and messages.
//
// A secret is followed by where it flows. The engine renders a unit a second
// time with every secret replaced by [Scramble], which gives each object a
// [Shadow]. What the two renders have in common cannot come from a secret, and
// [Shadow.Hide] shows only that. Text that merely equals a secret is therefore
// shown, and whatever a chart makes of one is not.
//
// A secret that is written in place, such as a Secret's data inside a patch, is
// recognised by its position. See [Sensitive] for the same in a file.
//
// Messages quote objects, so a [Scrubber] removes from them the texts that Hide
// took out of the objects that they are about.
package secrecy

// Hidden takes the place of a secret. It says nothing of its length or content.
const Hidden = "***"
