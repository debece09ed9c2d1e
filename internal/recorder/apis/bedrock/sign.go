package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	// anyRegion stands for the vendor's host until a call goes live, so that a replay needs no region.
	anyRegion       = "bedrock-runtime.amazonaws.com"
	addressVariable = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
	tokenVariable   = "AWS_BEARER_TOKEN_BEDROCK"
	noMetadata      = "AWS_EC2_METADATA_DISABLED"
	// fallbackRegion is for a server to which the region means nothing.
	fallbackRegion = "us-east-1"
)

var (
	regionalHost = regexp.MustCompile(`(?:^|\.)bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws\.com|api\.aws)`)
	// accounts keeps each configuration by its environment, since one holds credentials that are slow to fetch.
	accounts sync.Map
)

// account is the AWS SDK's usual configuration, but an instance's metadata is asked only where the user says so.
func account() (aws.Config, error) {
	load, _ := accounts.LoadOrStore(strings.Join(os.Environ(), "\x00"), sync.OnceValues(func() (aws.Config, error) {
		metadata := imds.ClientDisabled
		if strings.EqualFold(os.Getenv(noMetadata), "false") {
			metadata = imds.ClientEnabled
		}
		return config.LoadDefaultConfig(context.Background(), config.WithEC2IMDSClientEnableState(metadata))
	}))
	loaded, err := load.(func() (aws.Config, error))()
	if err != nil {
		return loaded, fmt.Errorf("the AWS configuration cannot be read: %w", err)
	}
	return loaded, nil
}

// usualAddress is where an SDK would send a call to the model.
func usualAddress(model string) (string, error) {
	configured, err := account()
	if err != nil {
		return "", err
	}
	if address := cmp.Or(os.Getenv(addressVariable), aws.ToString(configured.BaseEndpoint)); address != "" {
		return strings.TrimRight(address, "/"), nil
	}
	resource, _ := arn.Parse(model)
	region := cmp.Or(resource.Region, configured.Region)
	if region == "" {
		return "", errors.New("it has no AWS region; set AWS_REGION, or give a base_url")
	}
	return "https://bedrock-runtime." + region + ".amazonaws.com", nil
}

func authorize(r *http.Request, key wire.Credential) error {
	if key.Value != "" {
		r.Header.Set("Authorization", "Bearer "+key.Value)
		return nil
	}
	configured, err := account()
	if err != nil {
		return err
	}
	credentials, err := configured.Credentials.Retrieve(r.Context())
	host := regionalHost.FindStringSubmatch(r.URL.Hostname())
	switch {
	case err != nil && host == nil:
		// A server that is not Amazon's may need none.
		return nil
	case err != nil:
		const form = "it has no credentials; export AWS_BEARER_TOKEN_BEDROCK, AWS access keys or AWS_PROFILE, or %s=false for an instance's role (%w)"
		return fmt.Errorf(form, noMetadata, err)
	case host != nil:
		return sign(r, credentials, host[1])
	}
	return sign(r, credentials, cmp.Or(configured.Region, fallbackRegion))
}

func sign(r *http.Request, credentials aws.Credentials, region string) error {
	body, err := r.GetBody()
	if err != nil {
		return err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, body); err != nil {
		return err
	}
	return v4.NewSigner().SignHTTP(r.Context(), credentials, r, hex.EncodeToString(digest.Sum(nil)), "bedrock", region, time.Now())
}
