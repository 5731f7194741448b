package memo

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachKeyIsComputedOnce(t *testing.T) {
	var squares Map[int, int]
	var calls atomic.Int32
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			key := i % 4
			if got := squares.Get(key, func() int { calls.Add(1); return key * key }); got != key*key {
				t.Errorf("%d: got %d", key, got)
			}
		})
	}
	all.Wait()
	if calls.Load() != 4 {
		t.Errorf("got %d calls, want 4", calls.Load())
	}
}

func TestOnlyDoRemembersAnError(t *testing.T) {
	var m Map[string, int]
	failure := errors.New("no")
	_, _ = m.Do("do", func() (int, error) { return 0, failure })
	if _, err := m.Do("do", func() (int, error) { return 1, nil }); !errors.Is(err, failure) {
		t.Errorf("Do gives %v", err)
	}
	_, _ = m.Try("try", func() (int, int, error) { return 0, 0, failure })
	if got, err := m.Try("try", func() (int, int, error) { return 1, 0, nil }); got != 1 || err != nil {
		t.Errorf("Try gives %d and %v", got, err)
	}
}

func TestAPanicLeavesTheKeyFree(t *testing.T) {
	var m Map[int, int]
	func() {
		defer func() { _ = recover() }()
		m.Get(1, func() int { panic("no") })
	}()
	if got := m.Get(1, func() int { return 2 }); got != 2 {
		t.Errorf("got %d", got)
	}
}

func TestTheBudgetDropsWhatWasUsedLongestAgo(t *testing.T) {
	m := Map[int, int]{Budget: 20}
	for _, key := range []int{1, 2, 1, 3} {
		_, _ = m.Try(key, func() (int, int, error) { return key, 10, nil })
	}
	for key, want := range map[int]bool{1: true, 2: false, 3: true} {
		if _, found := m.Find(key); found != want {
			t.Errorf("%d is kept: %t", key, found)
		}
	}
}

func TestForgetUnusedSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Map[string, int]
		m.Get("old", func() int { return 1 })
		m.Get("used again", func() int { return 2 })
		time.Sleep(time.Second)
		moment := time.Now()
		m.Find("used again")
		m.ForgetUnusedSince(moment)
		if _, found := m.Find("used again"); !found || m.Len() != 1 {
			t.Errorf("found is %t, and %d are kept", found, m.Len())
		}
	})
}

func TestPutReplacesAResultAndItsSize(t *testing.T) {
	m := Map[string, int]{Budget: 10}
	m.Put("a", 1, 6)
	m.Put("a", 2, 6)
	m.Put("b", 3, 4)
	if a, _ := m.Find("a"); a != 2 || m.Len() != 2 {
		t.Errorf("a is %d among %d results, want 2 among 2", a, m.Len())
	}
}
