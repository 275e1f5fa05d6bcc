//! The flags of `elbo train` that the library declares.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use elbo::{OptionInfo, TrainOptions};

/// Every command has this one.
const SEED: &str = "seed";
/// The library takes a share here, and separate data by another way.
const VALIDATION: &str = "validation";

pub struct Options {
    /// By name, as they were typed.
    given: Vec<(&'static str, String)>,
    validation_data: Option<PathBuf>,
}

impl Options {
    pub fn validation_data(&self) -> Option<&Path> {
        self.validation_data.as_deref()
    }

    pub fn for_library(&self, seed: Option<u64>) -> elbo::Result<TrainOptions> {
        let mut options = TrainOptions { seed, ..Default::default() };
        self.given.iter().try_for_each(|(name, text)| options.set(name, text))?;
        options.check().map(|()| options)
    }
}

fn flags() -> impl Iterator<Item = OptionInfo> {
    TrainOptions::all().into_iter().filter(|option| option.name != SEED)
}

/// None has a default here: that follows from the data or, on resuming, from the model.
fn argument(OptionInfo { name, help, group, placeholder, choices, .. }: OptionInfo) -> Arg {
    let argument = Arg::new(name).long(name.replace('_', "-")).help_heading(group).value_name(placeholder).help(&help);
    match name {
        VALIDATION => argument.value_name("FRACTION|DATA").help(format!("{help} Or else other data to validate on.")),
        _ if placeholder.is_empty() => {
            argument.value_name(None).action(ArgAction::Set).num_args(0).default_missing_value("true")
        }
        _ if choices.is_empty() => argument,
        _ => {
            let words = choices.into_iter().map(|(word, meaning)| PossibleValue::new(word).help(meaning));
            argument.value_parser(PossibleValuesParser::new(words))
        }
    }
}

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(flags().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given =
            Vec::from_iter(flags().filter_map(|it| Some((it.name, matches.get_one::<String>(it.name)?.clone()))));
        let path = given.extract_if(.., |(name, text)| *name == VALIDATION && text.parse::<f64>().is_err()).next();
        Ok(Self { given, validation_data: path.map(|(_, path)| path.into()) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
