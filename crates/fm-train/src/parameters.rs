//! A module's float parameters as a list of untracked matrices, in the order of its fields.
//!
//! Burn's own ids are random, so state keyed by them would not survive a restart.

use std::any::Any;
use std::collections::BTreeMap;

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor};
use fm_core::tensor::reshape;

/// Where a parameter sits in its module.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Field names joined by dots, such as `layers.0.weight`.
    pub name: String,
    pub shape: Vec<usize>,
    /// Not so for a frozen parameter, or a running statistic such as BatchNorm's.
    pub is_trained: bool,
}

impl Layout {
    /// The inputs and outputs of the layer whose weight this is. Burn keeps a linear layer as
    /// `[inputs, outputs]`, but a convolution as `[outputs, inputs, kernel...]`.
    pub fn fans(&self) -> [usize; 2] {
        match self.shape[..] {
            [] => [1, 1],
            [outputs] => [1, outputs],
            [inputs, outputs] => [inputs, outputs],
            [outputs, ref window @ ..] => [window.iter().product(), outputs],
        }
    }
}

/// The first axis against all others; a vector is one row.
fn as_matrix<const D: usize>(tensor: Tensor<D>) -> Tensor<2> {
    let dims = tensor.dims();
    let rows = if D == 1 { 1 } else { dims[0] };
    reshape(tensor, [rows, dims.iter().product::<usize>() / rows])
}

pub fn layouts(module: &impl Module) -> Vec<Layout> {
    struct Names(Vec<String>, Vec<Layout>);
    impl ModuleVisitor for Names {
        fn enter_module(&mut self, name: &str, _: &str) {
            self.0.push(name.to_owned());
        }

        fn exit_module(&mut self, _: &str, _: &str) {
            self.0.pop();
        }

        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.1.push(Layout {
                name: self.0.join("."),
                shape: param.lazy_shape().to_vec(),
                is_trained: param.val().is_require_grad(),
            });
        }
    }
    let mut names = Names(Vec::new(), Vec::new());
    module.visit(&mut names);
    names.1
}

pub fn values(module: &impl Module) -> Vec<Tensor<2>> {
    struct Values(Vec<Tensor<2>>);
    impl ModuleVisitor for Values {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.0.push(as_matrix(param.val().without_autodiff()));
        }
    }
    let mut values = Values(Vec::new());
    module.visit(&mut values);
    values.0
}

/// Each parameter's gradient; frozen and unused ones have none. A tied parameter has the same
/// gradient at each of its places.
pub fn gradients(module: &impl Module, all: &Gradients) -> Vec<Option<Tensor<2>>> {
    struct Collect<'a>(&'a Gradients, Vec<Option<Tensor<2>>>);
    impl ModuleVisitor for Collect<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.1.push(param.val().grad(self.0).map(as_matrix));
        }
    }
    let mut collect = Collect(all, Vec::new());
    module.visit(&mut collect);
    collect.1
}

/// Replaces parameter number `i` by `change(i, its value)`, and keeps it tracked if it was.
pub fn map<M: Module>(module: M, change: &mut dyn FnMut(usize, Tensor<2>) -> Tensor<2>) -> M {
    module.map(&mut Map { change, index: 0, leaves: BTreeMap::new() })
}

struct Map<'a> {
    change: &'a mut dyn FnMut(usize, Tensor<2>) -> Tensor<2>,
    index: usize,
    /// Tied parameters must stay one leaf of the graph, or their gradients would part.
    leaves: BTreeMap<u64, Box<dyn Any>>,
}

impl ModuleMapper for Map<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let id = param.id.val();
        self.index += 1;
        param.map(|old| {
            let dims = old.dims();
            let is_autodiff = old.is_autodiff();
            let is_leaf = old.is_require_grad();
            let new =
                reshape((self.change)(self.index - 1, as_matrix(old.without_autodiff())), dims);
            if !is_leaf {
                return if is_autodiff { new.autodiff() } else { new };
            }
            let leaf =
                self.leaves.entry(id).or_insert_with(|| Box::new(new.autodiff().require_grad()));
            leaf.downcast_ref::<Tensor<D>>().expect("one id has one rank").clone()
        })
    }
}

/// `module` with these values.
pub fn assign<M: Module>(module: M, values: &[Tensor<2>]) -> M {
    map(module, &mut |index, _| values[index].clone())
}
