//! The options of LLVM's `opt`, so that a RUN line works with only the program's name changed.

use std::ffi::OsString;

use clap::Args;
use clap::builder::BoolishValueParser;
use regex_lite::Regex;

use super::regex;

/// How options of `opt` start that could be taken for `-o` with a file name attached.
const NOT_A_FILE_NAME: [&str; 4] = ["-openmp-", "-opaque-pointers", "-opt-", "-output"];

#[derive(Args)]
#[command(next_help_heading = "Spellings of opt, with one dash or two")]
pub(crate) struct OptSpellings {
    /// Print the rewrites of the passes that match
    #[arg(long, value_name = "REGEX", value_parser = regex, hide_short_help = true)]
    pub(crate) pass_remarks: Option<Regex>,
    /// Print the missed rewrites of the passes that match
    #[arg(long, value_name = "REGEX", value_parser = regex, hide_short_help = true)]
    pub(crate) pass_remarks_missed: Option<Regex>,
    /// Print the findings of the passes that match
    #[arg(long, value_name = "REGEX", value_parser = regex, hide_short_help = true)]
    pub(crate) pass_remarks_analysis: Option<Regex>,
    /// Keep only the passes that match in the remarks file
    #[arg(long, value_name = "REGEX", value_parser = regex, hide_short_help = true)]
    pub(crate) pass_remarks_filter: Option<Regex>,
    /// The same as --shallow-wrappers
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_short_help = true)]
    pub(crate) attributor_allow_shallow_wrappers: Option<bool>,
    /// On by default; false is the same as --context-depth 0
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_short_help = true)]
    pub(crate) attributor_enable_call_site_specific_deduction: Option<bool>,
    /// Report the values of OpenMP's control variables
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_short_help = true)]
    pub(crate) openmp_print_icv_values: Option<bool>,
    /// The same as --icv-semantics runtime
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_short_help = true)]
    pub(crate) openmp_deduce_icv_values: Option<bool>,
    // Most of LLVM's RUN lines have these three, which steer nothing that exists here.
    #[arg(long, hide = true)]
    aa_pipeline: Option<String>,
    #[arg(long, hide = true)]
    attributor_manifest_internal: bool,
    #[arg(long, hide = true)]
    attributor_annotate_decl_cs: bool,
}

/// Gives a second dash to each long option that has only one.
pub(super) fn double_dashes(words: &mut [OsString]) {
    for word in words.iter_mut().take_while(|word| *word != "--") {
        let bytes = word.as_encoded_bytes();
        let is_long = match bytes {
            [b'-', b'o', ..] => NOT_A_FILE_NAME.iter().any(|it| bytes.starts_with(it.as_bytes())),
            [b'-', first, _, ..] => first.is_ascii_lowercase(),
            _ => false,
        };
        if is_long {
            let mut doubled = OsString::from("-");
            doubled.push(&word);
            *word = doubled;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_options_gain_a_dash() {
        let line = "-S -o - -oout.ll -openmp-x -passes=a --stats -- -kept";
        let mut words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        double_dashes(&mut words);
        let expected = "-S -o - -oout.ll --openmp-x --passes=a --stats -- -kept";
        assert_eq!(words, expected.split(' ').collect::<Vec<_>>());
    }
}
