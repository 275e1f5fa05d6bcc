//! Which options go together.

use super::{Likelihood, ModelKind, Recipe, Result, Scaling, TrainOptions, require};

impl TrainOptions {
    /// The given options that have no effect on PCA.
    pub fn ignored_by_pca(&self) -> Vec<&'static str> {
        let ignored = Self::all()
            .into_iter()
            .filter(|it| it.name == "activation" || ["Training", "Optimiser"].contains(&it.group));
        let given = self.given();
        ignored.map(|it| it.name).filter(|name| given.iter().any(|(given, _)| given == name)).collect()
    }

    /// Whether a table would get the mixed likelihood, and so should be read with
    /// [`types`](crate::data::ReadOptions::types).
    pub fn may_be_mixed(&self) -> bool {
        let is_for_numbers =
            self.variance.is_some() || self.binarize == Some(true) || self.scaling == Some(Scaling::None);
        self.likelihood.map_or(!is_for_numbers && self.model != Some(ModelKind::Pca), |it| it == Likelihood::Mixed)
    }

    /// Checks that they go together, as they must where no saved model fills in the rest.
    pub fn check_for_new_model(&self) -> Result<()> {
        require(self.freeze.is_none(), "freeze", "needs a trained model to start from")?;
        Recipe::DEFAULT.updated(self, self.model.unwrap_or_default()).map(drop)
    }

    /// Says how each given option differs from a model's, where that has one.
    pub(crate) fn differences_from(&self, stored: &Self) -> Vec<String> {
        let stored = stored.given();
        let differs = |(name, value): (&str, String)| {
            let (_, stored) = stored.iter().find(|(known, stored)| *known == name && *stored != value)?;
            Some(format!("option `{name}` is {value}, but the model has {stored}"))
        };
        self.given().into_iter().filter_map(differs).collect()
    }
}

impl Recipe {
    /// Whether the two minimise the same thing.
    pub(crate) fn has_objective_of(&self, other: &Self) -> bool {
        let objective = |it: &Self| (it.beta, it.kl_warmup, it.free_bits, it.importance_samples);
        objective(self) == objective(other)
    }

    /// This recipe, with whatever the options give in its place, if the result makes sense for the model.
    pub(crate) fn updated(&self, options: &TrainOptions, model: ModelKind) -> Result<Self> {
        let recipe = self.overridden(options);
        let weighted = recipe.importance_samples.is_some();
        let shaping = [
            ("beta", recipe.beta != 1.0),
            ("kl_warmup", recipe.kl_warmup > 0.0),
            ("free_bits", recipe.free_bits > 0.0),
        ];
        for (option, given) in shaping {
            require(!(given && weighted), option, "cannot be combined with option `importance_samples`")?;
        }
        for (option, given) in shaping.into_iter().chain([("importance_samples", weighted)]) {
            require(!given || model.is_variational(), option, "is only for a vae or a cvae")?;
        }
        Ok(recipe)
    }
}
