package commands

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a commented config with new secrets and a demo handler",
		Long:  "Write a commented config with new secrets and a demo handler.\nOnly you can read the file, and an existing file is never replaced.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := config.WriteStarter(a.configPath); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. It holds secrets, so do not commit it as it is.\nNext: %s dev\n", a.configPath, a.invocation())
			return nil
		},
	}
}

// invocation is what to type for another command to use this binary, config and data folder.
func (a *app) invocation() string {
	words := shellWord(os.Args[0])
	if a.configPath != defaultConfig {
		words += " --config " + shellWord(a.configPath)
	}
	if a.dataDir != defaultDataDir {
		words += " --data-dir " + shellWord(a.dataDir)
	}
	return words
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
