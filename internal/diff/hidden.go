package diff

import (
	"reflect"
	"strings"

	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// hideAlike hides on both sides what is hidden on one and has not changed, so that
// it does not seem to have. It changes the maps that are shown.
func hideAlike(before, after, shownBefore, shownAfter map[string]any) {
	for key, value := range before {
		oldShown, hasOld := shownBefore[key]
		newShown, hasNew := shownAfter[key]
		switch {
		case !hasOld || !hasNew || reflect.DeepEqual(oldShown, newShown):
		case !reflect.DeepEqual(value, after[key]):
			hideAlike(object.Map(value), object.Map(after[key]), object.Map(oldShown), object.Map(newShown))
		case reflect.DeepEqual(oldShown, value):
			shownBefore[key] = newShown
		default:
			shownAfter[key] = oldShown
		}
	}
}

// The marks that tell two hidden values apart.
const (
	markBefore = " (before)"
	markAfter  = " (after)"
)

// markHidden tells the two sides apart where hiding has made a change invisible.
func markHidden(changes []fieldChange, before, after *secrecy.View) {
	mark := func(view *secrecy.View, at object.Path, text, mark string) {
		if !strings.HasSuffix(text, mark) {
			object.Set(view.Fields, at, text+mark)
		}
	}
	hasHiddenKey := func(at object.Path) bool { return strings.HasPrefix(at[len(at)-1], secrecy.Hidden) }
	for _, change := range changes {
		oldPath, oldValue := before.Follow(change.oldPath)
		newPath, newValue := after.Follow(change.newPath)
		oldText, wasText := oldValue.(string)
		newText, isText := newValue.(string)
		switch {
		case wasText && isText && oldText == newText && strings.Contains(oldText, secrecy.Hidden):
			mark(before, oldPath, oldText, markBefore)
			mark(after, newPath, newText, markAfter)
		case change.Status == result.Removed && wasText && hasHiddenKey(oldPath):
			mark(before, oldPath, oldText, markBefore)
		case change.Status == result.Added && isText && hasHiddenKey(newPath):
			mark(after, newPath, newText, markAfter)
		}
	}
}
