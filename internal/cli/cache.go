package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/limit"
)

func (a *app) cache() *cobra.Command {
	using := func(use, short string, run func(dir string, store *cache.Cache) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			dir := cmp.Or(a.config.CacheDir, preflux.DefaultCacheDir())
			if dir == "" {
				return hintedError{errors.New("cannot find your cache directory"), "set one with --cache-dir"}
			}
			return run(dir, cache.Open(dir))
		}}
	}
	list := func(dir string, store *cache.Cache) error {
		_, _ = fmt.Fprintln(a.stdout, dir)
		for _, usage := range store.Usage() {
			_, _ = fmt.Fprintf(a.stdout, "  %-10s %6d entries  %s\n", usage.Shelf, usage.Entries,
				limit.Bytes(usage.Bytes))
		}
		return nil
	}
	shrinkTo := func(most *int64) func(string, *cache.Cache) error {
		return func(_ string, store *cache.Cache) error {
			freed, err := store.Prune(*most)
			a.say("freed %s", limit.Bytes(freed))
			return err
		}
	}
	most := int64(cache.DefaultSize / 4)
	prune := using("prune", "Shrink the cache by deleting the least recently used entries", shrinkTo(&most))
	prune.Flags().Var((*size)(&most), "max-size", "shrink the cache to this size, such as 200Mi")
	cmd := using("cache", "List, prune or clear the cache", list)
	cmd.AddCommand(using("list", "Show where the cache is and how large it is", list), prune,
		using("clear", "Delete everything in the cache", shrinkTo(new(int64))))
	a.cacheFlag(cmd.PersistentFlags())
	return cmd
}
