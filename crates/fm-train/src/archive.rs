//! Named tensors and notes in one checksummed safetensors file.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use burn::module::Module;
use burn::tensor::{Tensor, TensorData};
use fm_core::tensor::to_vec;
use fm_core::{Distribution, Rows};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result, parameters, write_atomically};

/// The one metadata entry, `checksum notes`. With two, their order in the file would be random.
const METADATA_KEY: &str = "fm";

/// A module's weights under their field names, such as `layers.0.weight`, with notes in JSON.
///
/// The file is plain safetensors in `f32`, which PyTorch reads too.
#[derive(Debug)]
pub struct Archive {
    tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    notes: String,
    /// Where it was read from, for messages.
    path: Option<PathBuf>,
}

impl Archive {
    /// An archive with `notes` and no tensors yet.
    pub fn new(notes: &impl Serialize) -> Result<Self> {
        let notes = serde_json::to_string(notes)
            .map_err(|error| fm_core::Error::Invalid(error.to_string()))?;
        Ok(Self { tensors: BTreeMap::new(), notes, path: None })
    }

    /// The weights of `module`, and any `notes` to keep with them.
    pub fn of_module(module: &impl Module, notes: &impl Serialize) -> Result<Self> {
        let mut archive = Self::new(notes)?;
        for (layout, value) in
            parameters::layouts(module).into_iter().zip(parameters::values(module))
        {
            archive.insert(layout.name, &layout.shape, value)?;
        }
        Ok(archive)
    }

    /// `module` with the stored weights.
    pub fn load_into<M: Module>(&self, module: M) -> Result<M> {
        let places = parameters::layouts(&module).into_iter().zip(parameters::values(&module));
        let values = places.map(|(layout, like)| self.tensor(&layout.name, &layout.shape, &like));
        Ok(parameters::assign(module, &values.collect::<Result<Vec<_>>>()?))
    }

    /// Keeps `rows` under `name`.
    pub fn insert_rows(&mut self, name: &str, rows: &Rows) {
        self.tensors.insert(name.into(), (vec![rows.count(), rows.dim()], rows.values().into()));
    }

    /// The rows kept under `name`, if there are any.
    pub fn rows(&self, name: &str) -> Option<Rows> {
        let (shape, values) = self.tensors.get(name)?;
        Rows::new(values.clone(), *shape.last()?).ok()
    }

    /// Keeps the tensors of `inner` under names that start with `name` and a dot.
    pub fn insert_part(&mut self, name: &str, inner: Self) {
        self.tensors.extend(
            inner.tensors.into_iter().map(|(own, tensor)| (format!("{name}.{own}"), tensor)),
        );
    }

    /// The tensors that were kept in that way, without notes.
    pub fn part(&self, name: &str) -> Self {
        let tensors = self.tensors.iter().filter_map(|(own, tensor)| {
            Some((own.strip_prefix(name)?.strip_prefix('.')?.to_owned(), tensor.clone()))
        });
        Self { tensors: tensors.collect(), notes: String::new(), path: self.path.clone() }
    }

    /// The stored notes.
    pub fn notes<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.notes)
            .map_err(|error| self.refuse(format!("its notes cannot be read: {error}")))
    }

    /// Replaces the file at `path` atomically.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = self.to_bytes()?;
        write_atomically(path, |file| file.write_all(&bytes))
            .map_err(|source| Error::Io { path: path.into(), source })
    }

    /// The contents of that file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let metadata = HashMap::from([(
            METADATA_KEY.to_owned(),
            format!("{} {}", self.checksum(), self.notes),
        )]);
        let views = self.tensors.iter().map(|(name, (shape, values))| {
            Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))?))
        });
        let bytes = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, Some(metadata)));
        bytes.map_err(|error| self.refuse(error.to_string()))
    }

    /// Reads the file at `path`, and refuses it if it is torn or altered.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes =
            std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })?;
        Self::parse(&bytes, Some(path))
    }

    /// The same for the contents of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes, None)
    }

    fn parse(bytes: &[u8], path: Option<&Path>) -> Result<Self> {
        let damaged =
            |why: &dyn std::fmt::Display| refusal(path, format!("the file is damaged ({why})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| damaged(&error))?;
        let entry =
            header.metadata().as_ref().and_then(|all| all.get(METADATA_KEY)?.split_once(' '));
        let (checksum, notes) = entry.ok_or_else(|| damaged(&"it has no checksum"))?;
        let file = SafeTensors::deserialize(bytes).map_err(|error| damaged(&error))?;
        let tensors =
            file.iter().filter(|(_, view)| view.dtype() == Dtype::F32).map(|(name, view)| {
                let values =
                    view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
                (name.to_owned(), (view.shape().to_vec(), values.collect()))
            });
        let archive = Self {
            tensors: tensors.collect(),
            notes: notes.to_owned(),
            path: path.map(Into::into),
        };
        if archive.checksum() == checksum {
            Ok(archive)
        } else {
            Err(damaged(&"its checksum does not match"))
        }
    }

    pub(crate) fn insert(
        &mut self,
        name: String,
        shape: &[usize],
        tensor: Tensor<2>,
    ) -> Result<()> {
        self.tensors.insert(name, (shape.to_vec(), to_vec(tensor)?));
        Ok(())
    }

    /// The tensor called `name`, stored with `shape`, as a matrix of the kind of `like`.
    pub(crate) fn tensor(
        &self,
        name: &str,
        shape: &[usize],
        like: &Tensor<2>,
    ) -> Result<Tensor<2>> {
        match self.tensors.get(name) {
            Some((stored, values)) if stored == shape => Ok(Tensor::from_data(
                TensorData::new(values.clone(), like.dims()),
                (&like.device(), like.dtype()),
            )),
            Some((stored, _)) => Err(self
                .refuse(format!("{name} has the shape {stored:?}, but the model needs {shape:?}"))),
            None => Err(self.refuse(format!("it has no tensor {name}"))),
        }
    }

    pub(crate) fn refuse(&self, reason: String) -> Error {
        refusal(self.path.as_deref(), reason)
    }

    fn checksum(&self) -> String {
        let mut hasher = Xxh3::new();
        hasher.update(self.notes.as_bytes());
        for (name, (shape, values)) in &self.tensors {
            hasher.update(format!("{name}{shape:?}").as_bytes());
            hasher.update(bytemuck::cast_slice(values));
        }
        format!("{:016x}", hasher.digest())
    }
}

fn refusal(path: Option<&Path>, reason: String) -> Error {
    match path {
        Some(path) => Error::File { path: path.into(), reason },
        None => fm_core::Error::Invalid(reason).into(),
    }
}
