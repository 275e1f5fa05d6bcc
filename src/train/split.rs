//! Which examples train and which validate, and in what order.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use crate::data::Dataset;
use crate::infer::{Inference, Stop};
use crate::model::{Criteria, Model, Result, require_examples};

/// Some examples of a data set.
pub(super) struct Subset<'a> {
    pub data: &'a Dataset,
    /// The same with what a completion network trains on. Held-out examples use that of the training ones.
    widened: Option<Dataset>,
    pub examples: Vec<u32>,
    /// The class of each example of `data`, for a `cvae`.
    pub classes: Option<Vec<u32>>,
    /// Turns their mean loss from the network's units into the user's.
    pub log_scale: f64,
}

pub(super) struct Split<'a> {
    pub training: Subset<'a>,
    pub validation: Option<Subset<'a>>,
    seed: u64,
}

impl<'a> Split<'a> {
    /// Also counts the model's classes among the training examples.
    pub fn new(model: &mut Model, data: &'a Dataset, separate: Option<&'a Dataset>) -> Result<Self> {
        let (seed, share) = (model.recipe().seed, model.recipe().validation);
        let mut training = shuffled((0..data.len() as u32).collect(), seed, 0);
        let held = ((share * data.len() as f64).round() as usize).min(data.len() - 1);
        let held_out = training.split_off(data.len() - held);
        let validation = match separate {
            Some(separate) => {
                require_examples("validation", 1, separate.len())?;
                model.check_data(separate)?;
                Some(Subset::new(model, separate, (0..separate.len() as u32).collect())?.widened(model)?)
            }
            None => (held > 0).then(|| Subset::new(model, data, held_out)).transpose()?,
        };
        let training = Subset::new(model, data, training)?.widened(model)?;
        if let Some(classes) = &training.classes {
            model.card.class_counts.fill(0);
            training.examples.iter().for_each(|&it| model.card.class_counts[classes[it as usize] as usize] += 1);
        }
        Ok(Self { training, validation, seed })
    }

    /// The training examples in the order of this epoch, which depends on no other epoch.
    pub fn order(&self, epoch: usize) -> Vec<u32> {
        shuffled(self.training.examples.clone(), self.seed, epoch as u64)
    }

    /// How badly the training examples fit, and any held-out ones: at `most` so many of each.
    pub fn criteria(
        &self,
        inference: &mut Inference,
        most: usize,
        stop: Stop,
    ) -> Result<(Vec<Criteria>, Option<Vec<Criteria>>)> {
        let mut of = |Subset { data, examples, .. }: &Subset| {
            let scored = data.select(&Vec::from_iter(evenly_spaced(examples, most).into_iter().map(|it| it as usize)));
            inference.criteria(&scored, &Vec::from_iter(0..scored.len() as u32), stop)
        };
        Ok((of(&self.training)?, self.validation.as_ref().map(of).transpose()?))
    }
}

impl<'a> Subset<'a> {
    fn new(model: &Model, data: &'a Dataset, mut examples: Vec<u32>) -> Result<Self> {
        // In memory order, which streams fastest.
        examples.sort_unstable();
        let of_example = model.log_scales(data);
        let log_scale = examples.iter().map(|&it| of_example(it as usize)).sum::<f64>() / examples.len() as f64;
        Ok(Self { data, widened: None, examples, classes: model.classes_of(data)?, log_scale })
    }

    /// What the programs of training are fed.
    pub fn fed(&self) -> &Dataset {
        self.widened.as_ref().unwrap_or(self.data)
    }

    fn widened(self, model: &Model) -> Result<Self> {
        let completion = model.card.completion.as_ref();
        let widened = completion.map(|it| it.training_data(model.schema(), self.data, self.classes.as_deref()));
        Ok(Self { widened: widened.transpose()?, ..self })
    }
}

/// At most so many of the examples.
pub(super) fn evenly_spaced(examples: &[u32], most: usize) -> Vec<u32> {
    let count = most.min(examples.len());
    (0..count).map(|place| examples[place * examples.len() / count]).collect()
}

fn shuffled(mut examples: Vec<u32>, seed: u64, epoch: u64) -> Vec<u32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    // Stream 0 draws the first weights.
    random.set_stream(epoch + 1);
    examples.shuffle(&mut random);
    examples
}
