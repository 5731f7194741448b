package sops

import (
	"bytes"
	"cmp"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"sigs.k8s.io/yaml"
)

// services are a Secret's credentials for key services. Where it has none, the
// library looks for the machine's.
type services struct {
	vault hcvault.Token
	gcp   gcpkms.CredentialJSON
	aws   *kms.CredentialsProvider
	azure azcore.TokenCredential
}

// add reads one entry of the Secret, and passes over names that Flux does.
func (s *services) add(name string, data []byte) (err error) {
	switch name {
	case "sops.vault-token":
		s.vault = hcvault.Token(bytes.TrimSpace(data))
	case "sops.gcp-kms":
		s.gcp = bytes.TrimSpace(data)
	case "sops.aws-kms":
		var login struct {
			ID      string `json:"aws_access_key_id"`
			Secret  string `json:"aws_secret_access_key"`
			Session string `json:"aws_session_token"`
		}
		err = yaml.Unmarshal(data, &login)
		s.aws = kms.NewCredentialsProvider(credentials.NewStaticCredentialsProvider(login.ID, login.Secret,
			login.Session))
	case "sops.azure-kv":
		s.azure, err = azureCredential(data)
	}
	return err
}

// azureCredential returns nil for a managed identity, which is the cluster's alone.
func azureCredential(data []byte) (azcore.TokenCredential, error) {
	var login struct {
		TenantID, ClientID, ClientSecret, AuthorityHost string
		ClientCertificate, ClientCertificatePassword    string
		ClientCertificateSendChain                      bool
		Tenant, AppID, Password                         string // as the az command prints them
	}
	if err := yaml.Unmarshal(data, &login); err != nil {
		return nil, err
	}
	var options azcore.ClientOptions
	options.Cloud.ActiveDirectoryAuthorityHost = login.AuthorityHost
	tenant := cmp.Or(login.TenantID, login.Tenant)
	client := cmp.Or(login.ClientID, login.AppID)
	if secret := cmp.Or(login.ClientSecret, login.Password); secret != "" {
		return azidentity.NewClientSecretCredential(tenant, client, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	}
	if login.ClientCertificate == "" {
		return nil, nil
	}
	chain, key, err := azidentity.ParseCertificates([]byte(login.ClientCertificate),
		[]byte(login.ClientCertificatePassword))
	if err != nil {
		return nil, err
	}
	return azidentity.NewClientCertificateCredential(tenant, client, chain, key,
		&azidentity.ClientCertificateCredentialOptions{
			ClientOptions: options, SendCertificateChain: login.ClientCertificateSendChain,
		})
}

func (s *services) authorize(key keys.MasterKey) {
	switch key := key.(type) {
	case *hcvault.MasterKey:
		s.vault.ApplyToMasterKey(key)
	case *gcpkms.MasterKey:
		s.gcp.ApplyToMasterKey(key)
	case *kms.MasterKey:
		if s.aws != nil {
			s.aws.ApplyToMasterKey(key)
		}
	case *azkv.MasterKey:
		azkv.NewTokenCredential(s.azure).ApplyToMasterKey(key)
	}
}
