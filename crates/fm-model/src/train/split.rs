//! Which rows of a table are trained on, and their codes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fm_core::{Distribution, Key, Rng, Rows, ensure};
use fm_data::{Codec, Disguise, Entities, Purpose, Table};
use fm_kernels::parallel;
use rand::RngExt;

use super::imputer::{self, Imputer};
use crate::{Result, Spec};

/// About the most rows that are held out.
const MAX_HELD_OUT: usize = 10_000;

/// The rows that are encoded together.
const ENCODED_ROWS: usize = 32;

/// Some rows of a table; at least one.
#[derive(Clone)]
pub(crate) struct Records {
    table: Table,
    rows: Arc<[u32]>,
}

#[derive(Clone)]
pub(crate) struct Split {
    pub train: Records,
    pub held_out: Option<Records>,
}

impl Split {
    /// The split depends on the spec alone, so it can be made again. An entity's rows stay together.
    pub fn new(spec: &Spec, table: &Table) -> Result<Self> {
        ensure!(spec.is_made_for(table), "this is not the data that the spec was made for");
        let table = spec.typed(table)?;
        let all = Records::usable(table, &spec.codec)?;
        let share = spec.held_out_share();
        let separate = Entities::separate(table.count());
        let entities = if spec.entity.is_some() { table.entities() } else { &separate };
        let owner = |index: usize| entities.of(all.rows[index] as usize) as usize;
        let mut owners: Vec<usize> = (0..all.count()).map(owner).collect();
        owners.sort_unstable();
        owners.dedup();
        let most = (MAX_HELD_OUT * owners.len()).div_ceil(all.count());
        let held = ((share * owners.len() as f64) as usize).min(most);
        let mut rng = Key::new(spec.split_seed).purpose("split").rng();
        let mut is_held = vec![false; entities.entity().count];
        for index in rand::seq::index::sample(&mut rng, owners.len(), held) {
            is_held[owners[index]] = true;
        }
        let part =
            |wanted: bool| all.pick((0..all.count()).filter(|&row| is_held[owner(row)] == wanted));
        Ok(Self { train: part(false), held_out: (held > 0).then(|| part(true)) })
    }
}

impl Records {
    /// The rows of `table` whose conditions the codec knows. It does not know a class of one row.
    pub fn usable(table: &Table, codec: &Codec) -> Result<Self> {
        let is_usable =
            |&row: &u32| codec.knows_conditions(|column| table.get(row as usize, column));
        let rows: Arc<[u32]> = (0..table.count() as u32).filter(is_usable).collect();
        table.refuse_missing(
            codec.schema().conditions.iter().copied(),
            "the model must be given its conditions",
        )?;
        ensure!(!rows.is_empty(), "no row has a condition that the model knows");
        Ok(Self { table: table.clone(), rows })
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn entities(&self) -> &Entities {
        self.table.entities()
    }

    /// The entity of each row.
    pub fn owners(&self) -> Vec<u32> {
        self.rows.iter().map(|&row| self.entities().of(row as usize)).collect()
    }

    pub fn pick(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        Self {
            table: self.table.clone(),
            rows: indices.into_iter().map(|index| self.rows[index]).collect(),
        }
    }

    /// The first row of each of the first so many `entities`.
    pub fn one_each(&self, entities: usize) -> Self {
        let mut seen = HashSet::new();
        let firsts = self.owners().into_iter().enumerate().filter(|&(_, owner)| seen.insert(owner));
        self.pick(firsts.map(|(index, _)| index).take(entities))
    }

    /// These rows, and then `others` of the same table.
    pub fn joined(&self, others: &Self) -> Self {
        Self { table: self.table.clone(), rows: [&*self.rows, &*others.rows].concat().into() }
    }

    /// Up to `count` rows, and at least one, in random order.
    pub fn shuffled(&self, count: usize, rng: &mut Rng) -> Self {
        self.pick(rand::seq::index::sample(rng, self.count(), count.clamp(1, self.count())))
    }

    /// Row-major, in the data's units.
    pub fn values(&self) -> Vec<f64> {
        self.table.gather(self.rows.iter().map(|&row| row as usize))
    }

    /// The share of the row-major `values` that equal none of the rows.
    pub fn share_missing(&self, values: &[f64]) -> f64 {
        let columns = self.table.schema().dim();
        let bits = |row: &[f64]| row.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
        let mut missing = HashMap::<_, usize>::new();
        let mut row = vec![0.0; columns];
        values.chunks_exact(columns).for_each(|row| *missing.entry(bits(row)).or_default() += 1);
        for &index in &*self.rows {
            self.table.read_row(index as usize, &mut row);
            missing.remove(&bits(&row));
        }
        missing.values().sum::<usize>() as f64 / (values.len() / columns) as f64
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// These rows in the columns at `positions`, as a table.
    pub fn columns(&self, positions: &[usize]) -> Result<Table> {
        let rows: Vec<usize> = self.rows.iter().map(|&row| row as usize).collect();
        Ok(self.table.part(&rows, positions)?)
    }

    /// The codes of each row's conditions. If they are to be `hidden`, each column is shuffled by itself, and no
    /// number that one entity has stays exact.
    pub fn condition_codes(&self, spec: &Spec, hidden: bool) -> Result<Rows> {
        let codec = &spec.codec;
        let conditions = codec.schema().conditions.iter().copied().filter(|_| hidden);
        let numbers = conditions.clone().filter(|&column| codec.classes(column).is_none());
        let disguise = Disguise::new(&self.table, numbers);
        let mut rng = Key::new(0).purpose("spread").rng();
        let others: Vec<_> =
            conditions.map(|column| (column, self.shuffled(self.count(), &mut rng))).collect();
        let mut change = |index: usize, row: &mut [f64]| {
            for (column, other) in &others {
                row[*column] = self.table.get(other.rows[index] as usize, *column);
            }
            disguise.apply(row, &mut rng);
        };
        self.code_columns(codec, Purpose::Measuring, codec.dim()..codec.width(), &mut change)
    }

    /// The `columns` of each row's code, after a `change` to the row.
    fn code_columns(
        &self,
        codec: &Codec,
        purpose: Purpose,
        columns: std::ops::Range<usize>,
        change: &mut dyn FnMut(usize, &mut [f64]),
    ) -> Result<Rows> {
        let mut row = vec![0.0; codec.schema().dim()];
        let mut code = vec![0.0; codec.width()];
        let mut codes = Vec::with_capacity(self.count() * columns.len());
        let mut rng = Key::new(0).purpose("spread").rng();
        for (place, &index) in self.rows.iter().enumerate() {
            self.table.read_row(index as usize, &mut row);
            change(place, &mut row);
            codec.encode_row(&row, purpose, &mut rng, &mut code)?;
            codes.extend_from_slice(&code[columns.clone()]);
        }
        let too_large = || {
            fm_core::Error::Invalid(
                "the data is too large for 32-bit floats; use a recipe that scales it".into(),
            )
        };
        Ok(Rows::new(codes, columns.len()).map_err(|_| too_large())?)
    }

    pub fn codes(&self, codec: &Codec, purpose: Purpose) -> Result<Rows> {
        self.code_columns(codec, purpose, 0..codec.width(), &mut |_, _| ())
    }

    /// The codes that `spec` trains on, all at once.
    pub fn training_codes(&self, spec: &Spec) -> Result<Rows> {
        let Some(imputer) = Imputer::fit(spec, &self.table)? else {
            return self.codes(&spec.codec, purpose(spec));
        };
        let mut codes = imputer::codes_with_gaps(&spec.codec, &self.values())?;
        let mut rng = Key::new(0).purpose("gaps").rng();
        codes.chunks_exact_mut(spec.codec.width()).for_each(|code| imputer.fill(code, &mut rng));
        Ok(Rows::new(codes, spec.codec.width())?)
    }

    /// Their distribution.
    pub fn distribution(&self, spec: &Spec) -> Result<Arc<dyn Distribution>> {
        if !spec.kind().encodes_each_draw(spec) {
            return Ok(Arc::new(self.training_codes(spec)?));
        }
        let imputer = Imputer::fit(spec, &self.table)?;
        Ok(Arc::new(Encoder {
            purpose: if imputer.is_some() { Purpose::Imputing } else { purpose(spec) },
            imputer,
            records: self.clone(),
            width: spec.codec.width(),
            codec: spec.codec.clone(),
        }))
    }
}

/// Ties are spread at random unless the recipe leaves the values as they are.
fn purpose(spec: &Spec) -> Purpose {
    if spec.recipe.scale || spec.recipe.tabular { Purpose::Training } else { Purpose::Measuring }
}

struct Encoder {
    purpose: Purpose,
    imputer: Option<Imputer>,
    records: Records,
    codec: Codec,
    width: usize,
}

impl Distribution for Encoder {
    fn dim(&self) -> usize {
        self.width
    }

    fn fill(&self, codes: &mut [f32], rng: &mut Rng) {
        let Records { table, rows } = &self.records;
        let key = Key::new(rng.random());
        let columns = table.schema().dim();
        let shares = parallel::shares(codes.len() / self.width * 1000 * columns);
        let blocks = codes.chunks_mut(ENCODED_ROWS * self.width).enumerate();
        parallel::map(shares, blocks, |(block, codes)| {
            let indices = (block * ENCODED_ROWS..).take(codes.len() / self.width);
            let mut rngs: Vec<Rng> = indices.map(|index| key.index(index as u64).rng()).collect();
            let draw =
                |rng: &mut Rng| rows[rng.random_range(0..rows.len() as u64) as usize] as usize;
            let drawn: Vec<usize> = rngs.iter_mut().map(draw).collect();
            self.codec
                .encode_rows(&table.gather(drawn.into_iter()), self.purpose, &mut rngs, codes)
                .expect("the conditions of records are known");
            if let Some(imputer) = &self.imputer {
                let rows = codes.chunks_exact_mut(self.width).zip(&mut rngs);
                rows.for_each(|(code, rng)| imputer.fill(code, rng));
            }
        });
    }
}
