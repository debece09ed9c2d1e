package bedrock

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	containerAddress = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	containerPath    = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"

	mantlePath      = "/bedrock/mantle"
	credentialsPath = "/bedrock/credentials"
	// worthlessCredentials are for an SDK to sign with. The recorder reads no signature.
	worthlessCredentials = `{"AccessKeyId":"forklab","SecretAccessKey":"forklab","Token":"forklab","Expiration":"2200-01-01T00:00:00Z"}`
)

var (
	// profileVariables lead to the shared files. A program that may have any of them may read those.
	profileVariables = []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}

	credentialVariables = slices.Concat(profileVariables, []string{
		"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
		"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", containerPath, containerAddress,
		"AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", noMetadata,
	})

	regionSetting = regexp.MustCompile(`(?im)^\s*region\s*[=:]`)
)

// settings lets an SDK start with no credentials and no region, and shuts the ways in which it finds credentials with no variable.
func settings(program wire.Program) map[string]string {
	recorder := program.URL + "/" + program.Key
	set := map[string]string{
		// boto3 prefers a token to signing, and then refuses to send it without TLS. So the key is in the address.
		tokenVariable: "",
		// These clients would otherwise go round the recorder.
		"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": recorder + mantlePath,
		"AWS_BEDROCK_BASE_URL":              recorder + mantlePath,
	}
	// An SDK asks a container's address only after its variables and files, so this hides none of those.
	if !keepsRole(program) {
		set[containerAddress] = recorder + credentialsPath
	}
	if program.Loses(noMetadata) {
		set[noMetadata] = "true"
	}
	readsFiles := slices.ContainsFunc(profileVariables, func(name string) bool { return !program.Loses(name) })
	for _, name := range []string{"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"} {
		set[name] = os.DevNull
		if readsFiles {
			set[name] = program.Inherited[name]
		}
	}
	// A variable would outrank the profile's region.
	if readsFiles && hasRegionOnFile(program) {
		return set
	}
	// boto3 reads only the second, and the SDK for JavaScript only the first.
	region := cmp.Or(program.Inherited["AWS_REGION"], program.Inherited["AWS_DEFAULT_REGION"], fallbackRegion)
	set["AWS_REGION"] = region
	set["AWS_DEFAULT_REGION"] = cmp.Or(program.Inherited["AWS_DEFAULT_REGION"], region)
	return set
}

// keepsRole reports whether the program may have the role of its container or its instance.
func keepsRole(program wire.Program) bool {
	kept := func(name string) bool { return program.Inherited[name] != "" && !program.Loses(name) }
	switch {
	case kept(containerAddress), kept(containerPath):
		return true
	case kept(noMetadata):
		return strings.EqualFold(program.Inherited[noMetadata], "false")
	}
	maker, _ := os.ReadFile("/sys/class/dmi/id/sys_vendor")
	return !program.Loses(noMetadata) && strings.HasPrefix(string(maker), "Amazon EC2")
}

// hasRegionOnFile goes by the profile in use where a model has taken some credentials.
// Elsewhere any profile counts, since the program's code may choose one and must find it as it was.
func hasRegionOnFile(program wire.Program) bool {
	variables := program.Inherited
	folder := filepath.Join(variables["HOME"], ".aws")
	configFile := cmp.Or(variables["AWS_CONFIG_FILE"], filepath.Join(folder, "config"))
	credentialsFile := cmp.Or(variables["AWS_SHARED_CREDENTIALS_FILE"], filepath.Join(folder, "credentials"))
	if !slices.ContainsFunc(credentialVariables, program.Loses) {
		return namesRegion(configFile) || namesRegion(credentialsFile)
	}
	name := cmp.Or(variables["AWS_PROFILE"], variables["AWS_DEFAULT_PROFILE"], "default")
	profile, err := config.LoadSharedConfigProfile(context.Background(), name, func(files *config.LoadSharedConfigOptions) {
		files.ConfigFiles = []string{configFile}
		files.CredentialsFiles = []string{credentialsFile}
	})
	return err == nil && profile.Region != ""
}

func namesRegion(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && regionSetting.Match(text)
}
