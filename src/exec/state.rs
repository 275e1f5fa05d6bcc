//! Moves what lasts between steps, the weights, the optimiser's state and the totals, to and from the host.

use std::collections::BTreeMap;
use std::ops::Range;

use super::error::Result;
use super::{ExecError, Program};
use crate::gpu::Buffer;
use crate::graph::{AVERAGE, Parameter, Value, Weights};
use crate::kernels::Tensor;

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

/// Some bytes of a buffer.
type Region<'a> = (&'a Buffer, Range<usize>);

impl Program {
    /// Sets every one of the graph's [`tensors`](crate::graph::Graph::tensors) from `weights`.
    pub fn load(&mut self, weights: &Weights) -> Result<()> {
        self.weight_parameters().try_for_each(|parameter| self.store(parameter, parameter.value, weights, ""))
    }

    /// Sets just those tensors that `weights` has, as `load_state_dict` does with `strict=False`. They may
    /// include the feed's [`SHIFT`](crate::graph::SHIFT) and the like.
    pub fn update(&mut self, weights: &Weights) -> Result<()> {
        let given = |parameter: &&Parameter| parameter.parts.iter().any(|part| weights.contains_key(&part.name));
        self.plan.graph.parameters.iter().filter(given).try_for_each(|it| self.store(it, it.value, weights, ""))
    }

    /// Sets the optimiser's state from what [`Program::optimiser_state`] gave.
    pub fn load_optimiser_state(&mut self, state: &Weights) -> Result<()> {
        self.states().try_for_each(|(parameter, prefix, value)| self.store(parameter, value, state, prefix))
    }

    /// Sets just those of its tensors that `state` has.
    pub fn update_optimiser_state(&mut self, state: &Weights) -> Result<()> {
        let mut given =
            self.states().filter(|(it, prefix, _)| state.contains_key(&format!("{prefix}{}", it.parts[0].name)));
        given.try_for_each(|(parameter, prefix, value)| self.store(parameter, value, state, prefix))
    }

    /// Sets the tensors that another program has too, on the device, from its [averages](Program::averaged_weights).
    /// The two must have built those layers in the same way.
    pub fn load_from(&mut self, other: &Self) -> Result<()> {
        let (mut commands, mut theirs) = (self.gpu.commands(), BTreeMap::new());
        theirs.extend(other.weight_parameters().map(|it| (&it.parts[0].name, it)));
        for own in self.weight_parameters() {
            let Some(&source) = theirs.get(&own.parts[0].name) else { continue };
            let ((buffer, bytes), (target, place)) = (other.region(averaged(source)), self.region(own.value));
            if (&source.parts, &source.copies, bytes.len()) != (&own.parts, &own.copies, place.len()) {
                return Err(ExecError::Tensor { name: own.parts[0].name.clone(), shape: own.parts[0].shape.clone() });
            }
            commands.copy_on_device(buffer, bytes, target, place.start);
        }
        Ok(commands.submit_counted().map(drop)?)
    }

    /// The graph's tensors, after all queued steps.
    pub fn weights(&self) -> Result<Weights> {
        self.fetch(self.weight_parameters().map(|it| (it, "", self.region(it.value))))
    }

    /// The same, but their moving averages where the optimiser keeps those.
    pub fn averaged_weights(&self) -> Result<Weights> {
        self.fetch(self.weight_parameters().map(|it| (it, "", self.region(averaged(it)))))
    }

    /// The optimiser's tensors, named by [`MOMENTS`](crate::graph::MOMENTS) and [`AVERAGE`], after all queued steps.
    pub fn optimiser_state(&self) -> Result<Weights> {
        self.fetch(self.states().map(|(parameter, prefix, value)| (parameter, prefix, self.region(value))))
    }

    /// Takes a snapshot of the [averaged weights](Program::averaged_weights) on the device, for [`Program::kept_weights`].
    pub fn keep_weights(&mut self) -> Result<()> {
        self.keep_some_weights(|_| true)
    }

    /// The same for just the tensors of some names. The others keep their last snapshot.
    pub fn keep_some_weights(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let (mut commands, mut snapshots) = (self.gpu.commands(), std::mem::take(&mut self.snapshot_buffers));
        snapshots.resize_with(self.weight_parameters().count(), || None);
        for (parameter, copy) in self.weight_parameters().zip(&mut snapshots) {
            if is_wanted(&parameter.parts[0].name) {
                let (buffer, bytes) = self.region(averaged(parameter));
                let made = copy.take().map_or_else(|| self.gpu.storage(bytes.len()), Ok)?;
                commands.copy_on_device(buffer, bytes, copy.insert(made), 0);
            }
        }
        commands.submit_counted()?;
        self.snapshot_buffers = snapshots;
        Ok(())
    }

    /// The tensors of the last snapshots, if any.
    pub fn kept_weights(&self) -> Result<Option<Weights>> {
        let copies = self.weight_parameters().zip(&self.snapshot_buffers);
        let copies = copies.filter_map(|(it, copy)| Some((it, "", (copy.as_ref()?, 0..self.region(it.value).1.len()))));
        (!self.snapshot_buffers.is_empty()).then(|| self.fetch(copies)).transpose()
    }

    /// Waits for all queued steps, and returns and resets the totals. They are summed in f32, so take them
    /// every few thousand steps.
    pub fn take_totals(&mut self) -> Result<Totals> {
        let (graph, status) = (&self.plan.graph, self.plan.status());
        let mut regions = vec![(&self.arenas[status.arena], status.bytes())];
        regions.extend(graph.reports.iter().map(|(_, total)| self.region(*total)));
        let floats = self.read(&regions, true)?;
        let mut rest = &floats[4..];
        let mut cells = BTreeMap::<_, Vec<f32>>::new();
        for (name, total) in &graph.reports {
            cells.entry(name.clone()).or_default().extend(self.take_rows(*total, graph.batch, &mut rest));
        }
        let totals = Totals { cells, failed_step: (floats[0] != 0.0).then_some(floats[0] as usize) };
        self.steps = 0;
        Ok(totals)
    }

    /// The part of a value that belongs to a batch of this size.
    pub(super) fn rows_of_batch(&self, value: Value, batch_size: usize) -> Tensor {
        let (place, graph) = (self.plan.place(value), &self.plan.graph);
        if graph.shape(value).batched { Tensor { rows: place.rows / graph.batch * batch_size, ..place } } else { place }
    }

    /// Takes that part off the front of `floats`, in PyTorch's order and without its padding.
    pub(super) fn take_rows(&self, value: Value, batch_size: usize, floats: &mut &[f32]) -> Vec<f32> {
        let place = self.rows_of_batch(value, batch_size);
        let rows;
        (rows, *floats) = floats.split_at(place.bytes().len() / 4);
        if let Some(parameter) = self.plan.graph.parameter_like(value) {
            return parameter.unpack(rows, "").flat_map(|(_, array)| array.values).collect();
        }
        let columns = self.plan.graph.shape(value).columns();
        let mut features = Vec::with_capacity(place.rows * columns.len());
        rows.chunks(4 * place.width).for_each(|row| features.extend(columns.iter().map(|&column| row[column])));
        features
    }

    fn weight_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.plan.graph.parameters.iter().filter(|parameter| parameter.is_weights())
    }

    fn states(&self) -> impl Iterator<Item = (&Parameter, &'static str, Value)> {
        self.weight_parameters().flat_map(|it| it.states.iter().map(move |&(prefix, value)| (it, prefix, value)))
    }

    fn region(&self, value: Value) -> Region<'_> {
        let place = self.plan.place(value);
        (&self.arenas[place.arena], place.bytes())
    }

    fn store(&self, parameter: &Parameter, value: Value, weights: &Weights, prefix: &str) -> Result<()> {
        let (buffer, bytes) = self.region(value);
        let mut matrix = vec![0.0; bytes.len() / 4];
        (parameter.pack(weights, prefix, &mut matrix))
            .map_err(|part| ExecError::Tensor { name: format!("{prefix}{}", part.name), shape: part.shape.clone() })?;
        Ok(self.gpu.write(buffer, bytes.start, bytemuck::cast_slice(&matrix))?)
    }

    /// Reads regions that are laid out as these parameters, and names them with a prefix.
    fn fetch<'a>(&self, wanted: impl Iterator<Item = (&'a Parameter, &'a str, Region<'a>)>) -> Result<Weights> {
        let (owners, regions): (Vec<_>, Vec<_>) = wanted.map(|(it, prefix, region)| ((it, prefix), region)).unzip();
        let (floats, mut start, mut weights) = (self.read(&regions, false)?, 0, Weights::new());
        for ((parameter, prefix), (_, bytes)) in owners.into_iter().zip(regions) {
            weights.extend(parameter.unpack(&floats[start..], prefix));
            start += bytes.len() / 4;
        }
        Ok(weights)
    }

    /// These regions' floats, one after another.
    fn read(&self, regions: &[Region], then_clear: bool) -> Result<Vec<f32>> {
        let size = regions.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        // One tensor always fits a buffer, but several may not.
        if regions.len() > 1 && size > self.gpu.profile().binding_bytes {
            let (first, second) = regions.split_at(regions.len() / 2);
            return Ok([self.read(first, then_clear)?, self.read(second, then_clear)?].concat());
        }
        let (mut commands, mut download) = (self.gpu.commands(), self.gpu.download(size, regions.len())?);
        for (buffer, bytes) in regions {
            commands.copy(buffer, bytes.clone(), &mut download);
            if then_clear {
                commands.clear(buffer, bytes.clone());
            }
        }
        Ok(self.gpu.read(download, &commands.submit()?)?)
    }
}

fn averaged(parameter: &Parameter) -> Value {
    parameter.states.iter().find(|(prefix, _)| *prefix == AVERAGE).map_or(parameter.value, |&(_, average)| average)
}
