//! A CPU backend's tensor seen as a slice, without a copy.

// Burn has deprecated its ndarray backend; this is the one file here that names it.
#![allow(deprecated)]

use std::ops::{Deref, DerefMut};

use burn::backend::{
    BackendTensor, DispatchDevice, DispatchTensor, DispatchTensorKind, TensorMetadata,
};
#[cfg(feature = "flex")]
use burn::backend::{Flex, flex::FlexTensor};
#[cfg(feature = "ndarray")]
use burn::backend::{NdArray, ndarray::NdArrayTensor};
use burn::tensor::{DType, Device, Shape, Tensor, TensorData};

use crate::graph::{FusedBackend, fused_backend};

/// Whether `device` is a CPU backend for which this build has fused kernels.
pub fn is_cpu(device: &Device) -> bool {
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(_) => true,
        #[cfg(feature = "ndarray")]
        DispatchDevice::NdArray(_) => true,
        #[allow(unreachable_patterns)]
        _ => false,
    }
}

/// Such a device, if this build has one.
pub fn cpu_device() -> Option<Device> {
    #[cfg(feature = "flex")]
    return Some(Device::flex());
    #[cfg(all(feature = "ndarray", not(feature = "flex")))]
    return Some(Device::ndarray());
    #[allow(unreachable_code)]
    None
}

/// The values of an `f32` tensor on a fused backend, in row-major order. Burn's own read-back
/// visits an ndarray tensor element by element.
pub fn host_values<const D: usize>(
    tensor: &Tensor<D>,
) -> Option<impl Deref<Target = [f32]> + use<D>> {
    Host::of(tensor)
}

/// `tensor` in the shape `dims`. This skips the checks and layers of Burn's own where it can, which
/// add up in a step of a small model.
pub fn reshape<const D: usize, const E: usize>(tensor: Tensor<D>, dims: [usize; E]) -> Tensor<E> {
    let old = tensor.dims();
    if old[..] == dims[..] {
        return Tensor::from_dispatch(tensor.into_dispatch());
    }
    let fits = old.iter().product::<usize>() == dims.iter().product::<usize>();
    let DispatchTensor { kind, autodiff } = tensor.into_dispatch();
    match kind {
        #[cfg(feature = "flex")]
        DispatchTensorKind::Flex(BackendTensor::Float(plain)) if fits => {
            Flex::untracked(plain.reshape(dims.into()))
        }
        kind => Tensor::<D>::from_dispatch(DispatchTensor { kind, autodiff }).reshape(dims),
    }
}

/// A row-major `f32` tensor in host memory. Writing copies it first if it is shared.
#[derive(Clone, Debug)]
pub enum Host {
    #[cfg(feature = "flex")]
    Flex(FlexTensor),
    #[cfg(feature = "ndarray")]
    NdArray(NdArrayTensor),
}

/// A backend whose tensors can be a [`Host`].
pub trait HostBackend: FusedBackend {
    fn host(tensor: Self::FloatTensorPrimitive) -> Host;
    fn primitive(values: Vec<f32>, shape: Shape) -> Self::FloatTensorPrimitive;
}

#[cfg(feature = "flex")]
fused_backend!(Flex);
#[cfg(feature = "ndarray")]
fused_backend!(NdArray);

#[cfg(feature = "flex")]
impl HostBackend for Flex {
    fn host(tensor: FlexTensor) -> Host {
        let is_whole =
            tensor.layout().contiguous_offsets() == Some((0, tensor.storage::<f32>().len()));
        Host::Flex(if is_whole { tensor } else { FlexTensor::from_data(tensor.into_data()) })
    }

    fn primitive(values: Vec<f32>, shape: Shape) -> FlexTensor {
        FlexTensor::from_data(TensorData::new(values, shape))
    }
}

#[cfg(feature = "ndarray")]
impl HostBackend for NdArray {
    fn host(tensor: NdArrayTensor) -> Host {
        Host::NdArray(match &tensor {
            NdArrayTensor::F32(array) if !array.view().is_standard_layout() => {
                Self::primitive(array.view().iter().copied().collect(), tensor.shape())
            }
            _ => tensor,
        })
    }

    fn primitive(values: Vec<f32>, shape: Shape) -> NdArrayTensor {
        NdArrayTensor::from_data(TensorData::new(values, shape))
    }
}

/// Evaluates `$body` with `$B` naming the backend of the [`Host`] `$host`.
macro_rules! with_backend {
    ($host:expr, $B:ident => $body:expr) => {
        match *$host {
            #[cfg(feature = "flex")]
            $crate::cpu::host::Host::Flex(_) => {
                type $B = burn::backend::Flex;
                $body
            }
            #[cfg(feature = "ndarray")]
            $crate::cpu::host::Host::NdArray(_) => {
                #[allow(deprecated)]
                type $B = burn::backend::NdArray;
                $body
            }
        }
    };
}
pub(crate) use with_backend;

impl Host {
    /// The values of `tensor`, if it is `f32` on a CPU backend.
    pub fn of<const D: usize>(tensor: &Tensor<D>) -> Option<Self> {
        Self::take(tensor.clone())
    }

    /// Like [`Host::of`], but gives up the handle, so that writing need not copy.
    pub fn take<const D: usize>(tensor: Tensor<D>) -> Option<Self> {
        let tensor = tensor.into_dispatch();
        match (tensor.dtype(), tensor.kind) {
            #[cfg(feature = "flex")]
            (DType::F32, DispatchTensorKind::Flex(BackendTensor::Float(plain))) => {
                Some(Flex::host(plain))
            }
            #[cfg(feature = "ndarray")]
            (DType::F32, DispatchTensorKind::NdArray(BackendTensor::Float(plain))) => {
                Some(NdArray::host(plain))
            }
            (_, kind) => Self::of_dispatch(&DispatchTensor { kind, autodiff: tensor.autodiff }),
        }
    }

    pub fn of_dispatch(tensor: &DispatchTensor) -> Option<Self> {
        if tensor.dtype() != DType::F32 {
            return None;
        }
        #[cfg(feature = "flex")]
        if let Some(host) = Flex::values(tensor).map(Flex::host) {
            return Some(host);
        }
        #[cfg(feature = "ndarray")]
        if let Some(host) = NdArray::values(tensor).map(NdArray::host) {
            return Some(host);
        }
        None
    }

    pub fn into_tensor<const D: usize>(self) -> Tensor<D> {
        match self {
            #[cfg(feature = "flex")]
            Self::Flex(tensor) => Flex::untracked(tensor),
            #[cfg(feature = "ndarray")]
            Self::NdArray(tensor) => NdArray::untracked(tensor),
        }
    }

    /// A new tensor on the same backend.
    pub fn sibling<const D: usize>(&self, values: Vec<f32>, shape: [usize; D]) -> Tensor<D> {
        with_backend!(self, B => B::untracked(B::primitive(values, shape.into())))
    }
}

impl Deref for Host {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match *self {
            #[cfg(feature = "flex")]
            Self::Flex(ref tensor) => tensor.storage(),
            #[cfg(feature = "ndarray")]
            Self::NdArray(ref tensor) => match tensor {
                NdArrayTensor::F32(array) => array.view().to_slice().expect("a host is row-major"),
                _ => unreachable!("a host is f32"),
            },
        }
    }
}

impl DerefMut for Host {
    fn deref_mut(&mut self) -> &mut [f32] {
        match *self {
            #[cfg(feature = "flex")]
            Self::Flex(ref mut tensor) => tensor.storage_mut(),
            #[cfg(feature = "ndarray")]
            Self::NdArray(ref mut tensor) => match tensor {
                NdArrayTensor::F32(array) => {
                    array.ensure_owned().as_slice_mut().expect("a host is row-major")
                }
                _ => unreachable!("a host is f32"),
            },
        }
    }
}
