package helm

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/google/uuid"
)

// steadyNow is the time at which every chart is rendered.
func steadyNow() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }

// steady provides the functions whose results would differ from run to run. They
// depend on the release's identity, the template file, and how often the function
// has been called there, so a change elsewhere does not move them.
type steady struct {
	release string
	file    string
	calls   map[string]int
	drawn   bool // some randomness has been used
}

func newSteady(release *helmv2.HelmRelease, seed string) steady {
	return steady{release: release.Namespace + "/" + release.Name + seed}
}

// enter begins a template file.
func (s *steady) enter(file string) { s.file, s.calls = file, nil }

// stream returns the randomness for one call of a function.
func (s *steady) stream(function string) *rand.ChaCha8 {
	s.drawn = true
	if s.calls == nil {
		s.calls = map[string]int{}
	}
	s.calls[function]++
	return rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", s.release, s.file, function,
		s.calls[function])))
}

func (s *steady) bytes(function string, count int) []byte {
	data := make([]byte, count)
	_, _ = s.stream(function).Read(data)
	return data
}

//nolint:gosec // meant to be predictable
func (s *steady) random(function string) *rand.Rand { return rand.New(s.stream(function)) }

func (s *steady) text(function, alphabet string, count int) string {
	random := s.random(fmt.Sprint(function, count))
	text := make([]byte, max(count, 0))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

const (
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
)

// function returns the steady version of one of sprig's functions, or nil if the
// function needs none.
func (s *steady) function(name string) any {
	switch name {
	case "randAlpha":
		return func(count int) string { return s.text(name, letters, count) }
	case "randNumeric":
		return func(count int) string { return s.text(name, digits, count) }
	case "randAlphaNum", "randAscii":
		// Quotes and the like would break some templates, and only some of the time.
		return func(count int) string { return s.text(name, letters+digits, count) }
	case "randBytes":
		return func(count int) (string, error) { return base64.StdEncoding.EncodeToString(s.bytes(name, count)), nil }
	case "randInt":
		return func(from, to int) int { return from + s.random(name).IntN(to-from) }
	case "uuidv4":
		return func() string { return must(uuid.NewRandomFromReader(s.stream(name))).String() }
	case "shuffle":
		return func(text string) string {
			runes := []rune(text)
			s.random(name).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
			return string(runes)
		}
	case "bcrypt":
		return s.bcrypt
	case "htpasswd":
		return func(user, password string) string {
			if strings.Contains(user, ":") {
				return "invalid username: " + user
			}
			return user + ":" + s.bcrypt(password)
		}
	case "encryptAES":
		return s.encryptAES
	}
	if fn := s.timeFunction(name); fn != nil {
		return fn
	}
	return s.certificateFunction(name)
}

// timeFunction also reads the local zone as UTC, which is the controller's.
func (s *steady) timeFunction(name string) any {
	switch name {
	case "now":
		return steadyNow
	case "ago":
		return func(date any) string { return steadyNow().Sub(s.timeOf(date)).Round(time.Second).String() }
	case "date":
		return func(layout string, date any) string { return s.format(layout, date, "UTC") }
	case "dateInZone", "date_in_zone":
		return s.format
	case "htmlDate":
		return func(date any) string { return s.format(time.DateOnly, date, "UTC") }
	case "htmlDateInZone":
		return func(date any, zone string) string { return s.format(time.DateOnly, date, zone) }
	case "toDate":
		return func(layout, text string) time.Time { date, _ := time.Parse(layout, text); return date }
	case "mustToDate":
		return time.Parse
	case "durationRound":
		round, _ := sharedFuncs()[name].(func(any) string)
		return func(duration any) string {
			if date, isDate := duration.(time.Time); isDate {
				duration = int64(steadyNow().Sub(date))
			}
			return round(duration)
		}
	}
	return nil
}

func (s *steady) timeOf(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case int64:
		return time.Unix(date, 0)
	case int:
		return time.Unix(int64(date), 0)
	}
	return steadyNow()
}

func (s *steady) format(layout string, date any, zone string) string {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		location = time.UTC
	}
	return s.timeOf(date).In(location).Format(layout)
}

// bcrypt returns text in the form of a bcrypt hash that matches no password. A
// real one takes 50 ms and cannot be given its salt; and a fast hash of the
// password would let a reader of the output guess it.
func (s *steady) bcrypt(string) string { return "$2a$10$" + s.text("bcrypt", "./"+letters+digits, 53) }

// encryptAES makes what sprig's decryptAES reads: a vector, then padded CBC blocks.
func (s *steady) encryptAES(password, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	var key [32]byte
	copy(key[:], password)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	//nolint:gosec // at most 16
	data := append(append(s.bytes("encryptAES", aes.BlockSize), text...),
		bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, data[:aes.BlockSize]).CryptBlocks(data[aes.BlockSize:], data[aes.BlockSize:])
	return base64.StdEncoding.EncodeToString(data), nil
}
