//! Moves what lasts between steps, the weights, Adam's moments and the totals, to and from the host.

use std::collections::BTreeMap;

use super::{ExecError, Program, Result};
use crate::gpu::Buffer;
use crate::graph::{Parameter, Value, Weights};
use crate::kernels::Tensor;

/// What the names of a tensor's two Adam moments start with.
pub const MOMENT_PREFIXES: [&str; 2] = ["training.mean.", "training.variance."];

/// What a graph's reports added up to.
#[derive(Clone, Debug)]
pub struct Totals {
    /// For each report, the total of each of its cells, row by row.
    pub cells: BTreeMap<String, Vec<f32>>,
    /// The first of the steps, counting from 1, at which a total stopped being finite.
    pub failed_step: Option<usize>,
}

impl Totals {
    /// The sum of all a report's cells; 0 if there is no such report.
    pub fn sum(&self, name: &str) -> f64 {
        self.cells.get(name).into_iter().flatten().fold(0.0, |sum, &cell| sum + f64::from(cell))
    }
}

impl Program {
    /// Sets every one of the graph's [`tensors`](crate::graph::Graph::tensors) from `weights`.
    pub fn load(&mut self, weights: &Weights) -> Result<()> {
        let mut layers = self.plan.graph.parameters.iter().filter(|parameter| !parameter.of_feed);
        layers.try_for_each(|parameter| self.store(parameter, parameter.value, weights, ""))
    }

    /// Sets just those tensors that `weights` has. They may include the feed's [`SHIFT`](crate::graph::SHIFT) and the like.
    pub fn update(&mut self, weights: &Weights) -> Result<()> {
        let given = |parameter: &&Parameter| parameter.parts.iter().any(|part| weights.contains_key(&part.name));
        self.plan.graph.parameters.iter().filter(given).try_for_each(|it| self.store(it, it.value, weights, ""))
    }

    /// Sets Adam's moments from what [`Program::moments`] gave.
    pub fn load_moments(&mut self, moments: &Weights) -> Result<()> {
        self.moment_values().try_for_each(|(parameter, value, prefix)| self.store(parameter, value, moments, prefix))
    }

    /// The trained tensors, after all queued steps.
    pub fn weights(&self) -> Result<Weights> {
        self.fetch(&self.arenas, self.trained())
    }

    /// Copies the weights on the device, after all queued steps, for [`Program::kept_weights`].
    pub fn keep_weights(&mut self) -> Result<()> {
        let copy = self.kept.take().map_or_else(|| self.gpu.storage(self.plan.arenas[0].bytes()), Ok)?;
        Ok(self.gpu.duplicate(&self.arenas[0], self.kept.insert(copy))?)
    }

    /// The trained tensors as they were last kept, if ever.
    pub fn kept_weights(&self) -> Result<Option<Weights>> {
        self.kept.as_ref().map(|kept| self.fetch(std::slice::from_ref(kept), self.trained())).transpose()
    }

    /// Adam's moments, after all queued steps.
    pub fn moments(&self) -> Result<Weights> {
        self.fetch(&self.arenas, self.moment_values().collect())
    }

    /// Waits for all queued steps, and returns and resets the totals. They are summed in f32, so take them
    /// every few thousand steps.
    pub fn take_totals(&mut self) -> Result<Totals> {
        let graph = &self.plan.graph;
        let mut places = vec![self.plan.status];
        places.extend(graph.reports.iter().map(|(_, total)| self.plan.place(*total)));
        let floats = self.read(&self.arenas, &places, true)?;
        let mut rest = &floats[4..];
        let totals =
            graph.reports.iter().map(|(name, total)| (name.clone(), self.take_rows(*total, graph.batch, &mut rest)));
        let totals = Totals { cells: totals.collect(), failed_step: (floats[0] != 0.0).then_some(floats[0] as usize) };
        self.steps = 0;
        Ok(totals)
    }

    /// The part of a value that belongs to the first `live` examples.
    pub(super) fn live_rows(&self, value: Value, live: usize) -> Tensor {
        let (place, graph) = (self.plan.place(value), &self.plan.graph);
        if graph.shape(value).batched { Tensor { rows: place.rows / graph.batch * live, ..place } } else { place }
    }

    /// Takes that part off the front of `floats`, and drops its padding.
    pub(super) fn take_rows(&self, value: Value, live: usize, floats: &mut &[f32]) -> Vec<f32> {
        let (place, columns) = (self.live_rows(value, live), self.plan.graph.layout(value).columns());
        let rows;
        (rows, *floats) = floats.split_at(place.bytes().len() / 4);
        let mut features = Vec::with_capacity(place.rows * columns.len());
        rows.chunks(4 * place.width).for_each(|row| features.extend(columns.iter().map(|&column| row[column])));
        features
    }

    fn trained(&self) -> Vec<(&Parameter, Value, &'static str)> {
        let trained = self.plan.graph.parameters.iter().filter(|parameter| parameter.floor.is_some());
        trained.map(|parameter| (parameter, parameter.value, "")).collect()
    }

    fn moment_values(&self) -> impl Iterator<Item = (&Parameter, Value, &'static str)> {
        self.plan.graph.parameters.iter().flat_map(|parameter| {
            let moments = parameter.moments.into_iter().flatten().zip(MOMENT_PREFIXES);
            moments.map(move |(value, prefix)| (parameter, value, prefix))
        })
    }

    fn store(&self, parameter: &Parameter, value: Value, weights: &Weights, prefix: &str) -> Result<()> {
        let place = self.plan.place(value);
        let mut matrix = vec![0.0; place.bytes().len() / 4];
        (parameter.pack(weights, prefix, &mut matrix))
            .map_err(|part| ExecError::Tensor { name: format!("{prefix}{}", part.name), shape: part.shape.clone() })?;
        Ok(self.gpu.write(&self.arenas[place.arena], place.bytes().start, bytemuck::cast_slice(&matrix))?)
    }

    fn fetch(&self, arenas: &[Buffer], wanted: Vec<(&Parameter, Value, &str)>) -> Result<Weights> {
        let places: Vec<_> = wanted.iter().map(|(_, value, _)| self.plan.place(*value)).collect();
        let (floats, mut start, mut weights) = (self.read(arenas, &places, false)?, 0, Weights::new());
        for ((parameter, _, prefix), place) in wanted.into_iter().zip(places) {
            parameter.unpack(&floats[start..], prefix, &mut weights);
            start += place.bytes().len() / 4;
        }
        Ok(weights)
    }

    /// These tensors' floats, one after another.
    fn read(&self, arenas: &[Buffer], places: &[Tensor], then_clear: bool) -> Result<Vec<f32>> {
        let size = |places: &[Tensor]| places.iter().map(|place| place.bytes().len()).sum::<usize>();
        // One tensor always fits a buffer, but several may not.
        if places.len() > 1 && size(places) > self.gpu.profile().binding_bytes {
            let (first, second) = places.split_at(places.len() / 2);
            return Ok([self.read(arenas, first, then_clear)?, self.read(arenas, second, then_clear)?].concat());
        }
        let (mut commands, mut download) = (self.gpu.commands(), self.gpu.download(size(places), places.len())?);
        for place in places {
            commands.copy(&arenas[place.arena], place.bytes(), &mut download);
            if then_clear {
                commands.clear(&arenas[place.arena], place.bytes());
            }
        }
        Ok(self.gpu.read(download, &commands.submit()?)?)
    }
}
