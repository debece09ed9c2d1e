package bedrock

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	// profileVariables lead to the shared files. A program that may have any of them may read those.
	profileVariables = []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}

	credentialVariables = slices.Concat(profileVariables, []string{
		"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
		"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
		"AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", noMetadata,
	})

	regionSetting = regexp.MustCompile(`(?m)^\s*region\s*=`)
)

// settings shuts the ways in which an SDK finds credentials with no variable, and gives it the region without which it will not start.
func settings(program wire.Program) map[string]string {
	set := map[string]string{}
	if program.Loses(noMetadata) {
		set[noMetadata] = "true"
	}
	readsFiles := slices.ContainsFunc(profileVariables, func(name string) bool { return !program.Loses(name) })
	if !readsFiles {
		set["AWS_SHARED_CREDENTIALS_FILE"] = os.DevNull
		set["AWS_CONFIG_FILE"] = os.DevNull
	}
	// A variable would outrank the profile's region.
	if readsFiles && hasRegionOnFile(program.Inherited) {
		return set
	}
	// boto3 reads only the second, and the SDK for JavaScript only the first.
	region := cmp.Or(program.Inherited["AWS_REGION"], program.Inherited["AWS_DEFAULT_REGION"], fallbackRegion)
	set["AWS_REGION"] = region
	set["AWS_DEFAULT_REGION"] = cmp.Or(program.Inherited["AWS_DEFAULT_REGION"], region)
	return set
}

func hasRegionOnFile(variables map[string]string) bool {
	folder := filepath.Join(variables["HOME"], ".aws")
	files := []string{
		cmp.Or(variables["AWS_CONFIG_FILE"], filepath.Join(folder, "config")),
		cmp.Or(variables["AWS_SHARED_CREDENTIALS_FILE"], filepath.Join(folder, "credentials")),
	}
	return slices.ContainsFunc(files, func(path string) bool {
		text, err := os.ReadFile(path)
		return err == nil && regionSetting.Match(text)
	})
}
