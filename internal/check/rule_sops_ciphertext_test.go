package check_test

import "testing"

// The recordings are sops-ciphertext-no-decryption and sops-cannot-decrypt.
func TestSOPSCiphertext(t *testing.T) {
	secret := func(field string) string {
		const encrypted = "'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'"
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: default}\n" +
			field + ": {password: " + encrypted + "}\nsops: {mac: " + encrypted + ", version: 3.13.1}\n"
	}
	expect(t, map[string]example{
		"stringData": {files: app(secret("stringData"), ""), want: []string{
			"app/all.yaml:3: warning: Secret/default/login is applied as SOPS ciphertext, because " +
				"Kustomization/flux-system/app has no decryption [sops-ciphertext]",
		}},
		"data": {files: app(secret("data"), ""), want: []string{
			"app/all.yaml:3: error: Flux refuses Secret/default/login, which is encrypted with SOPS, because " +
				"Kustomization/flux-system/app has no decryption [sops-ciphertext]",
		}},
		"with decryption": {files: app(secret("data"), "decryption: {provider: sops}")},
	})
}
