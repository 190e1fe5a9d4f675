//! Trees whose leaves add up to a prediction.

use fm_core::{Distribution, Result, Rows, ensure};

/// The numbers that a node is kept as.
const FIELDS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Below,
    Equal,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    column: u32,
    /// A row goes to the first child if its value is at least the first of these, and below the second.
    /// A leaf has its own value there.
    range: [f32; 2],
    takes_missing: bool,
    /// The first of the two, or 0 for a leaf.
    children: u32,
}

impl Node {
    pub fn leaf(value: f32) -> Self {
        Self { range: [value; 2], ..Self::default() }
    }

    pub fn cut(
        column: usize,
        test: Test,
        value: f32,
        takes_missing: bool,
        children: usize,
    ) -> Self {
        let range = if test == Test::Equal { [value, value.next_up()] } else { [f32::MIN, value] };
        Self { column: column as u32, range, takes_missing, children: children as u32 }
    }
}

/// A term for each stretch of one column's values, and a last one for a missing value.
#[derive(Clone, Debug)]
pub struct Steps {
    column: usize,
    /// Where each stretch but the first starts, rising.
    edges: Vec<f32>,
    /// They start as 0.
    pub terms: Vec<f32>,
}

impl Steps {
    /// With these `edges`, in any order.
    pub fn new(column: usize, mut edges: Vec<f32>) -> Self {
        edges.sort_unstable_by(f32::total_cmp);
        edges.dedup();
        Self { column, terms: vec![0.0; edges.len() + 2], edges }
    }

    /// The place of the term for `value`.
    pub fn bin(&self, value: f32) -> usize {
        if value.is_nan() {
            self.edges.len() + 1
        } else {
            self.edges.partition_point(|&edge| edge <= value)
        }
    }
}

/// What a [`Booster`](crate::Booster) has learnt.
#[derive(Clone, Debug)]
pub struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

impl Forest {
    pub(super) fn constant(value: f32) -> Self {
        Self { nodes: vec![Node::leaf(value)], roots: vec![0] }
    }

    pub(super) fn add_tree(&mut self) -> usize {
        self.roots.push(self.nodes.len());
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    pub(super) fn add_pair(&mut self) -> usize {
        self.nodes.extend([Node::default(); 2]);
        self.nodes.len() - 2
    }

    pub(super) fn set(&mut self, index: usize, node: Node) {
        self.nodes[index] = node;
    }

    /// Adds `steps` as one more tree.
    pub fn add_steps(&mut self, steps: &Steps) {
        let root = self.add_tree();
        self.set_steps(root, steps, 0..steps.terms.len());
    }

    fn set_steps(&mut self, node: usize, steps: &Steps, bins: std::ops::Range<usize>) {
        if bins.len() == 1 {
            return self.set(node, Node::leaf(steps.terms[bins.start]));
        }
        // A missing value is below no edge, so it ends in the last bin.
        let middle = bins.start + bins.len() / 2;
        let edge = steps.edges.get(middle - 1).copied().unwrap_or(f32::MAX);
        let children = self.add_pair();
        self.set(node, Node::cut(steps.column, Test::Below, edge, false, children));
        self.set_steps(children, steps, bins.start..middle);
        self.set_steps(children + 1, steps, middle..bins.end);
    }

    /// The number of trees, the constant first one included.
    pub fn trees(&self) -> usize {
        self.roots.len()
    }

    /// Keeps the first so many `trees`.
    pub fn truncate(&mut self, trees: usize) {
        self.nodes.truncate(self.roots.get(trees).copied().unwrap_or(usize::MAX));
        self.roots.truncate(trees);
    }

    /// Turns each prediction `p` into `scale * p + shift`.
    pub fn rescale(&mut self, scale: f32, shift: f32) {
        for node in self.nodes.iter_mut().filter(|node| node.children == 0) {
            *node = Node::leaf(scale * node.range[0]);
        }
        self.nodes[0] = Node::leaf(self.nodes[0].range[0] + shift);
    }

    /// The prediction for one row.
    pub fn predict(&self, row: &[f32]) -> f32 {
        let mut sum = [0.0];
        self.add_predictions(0, row, &mut sum);
        sum[0]
    }

    /// Adds what the trees from number `first` on say about the row-major `values` to one of `sums` each.
    pub fn add_predictions(&self, first: usize, values: &[f32], sums: &mut [f32]) {
        // Several rows walk a tree side by side, so that none waits for its next node.
        const LANES: usize = 8;
        const BLOCK: usize = 256;
        let width = values.len() / sums.len().max(1);
        for (values, sums) in values.chunks(BLOCK * width.max(1)).zip(sums.chunks_mut(BLOCK)) {
            for &root in &self.roots[first..] {
                for (values, sums) in values.chunks(LANES * width).zip(sums.chunks_mut(LANES)) {
                    let mut places = [root; LANES];
                    let mut is_moving = true;
                    while std::mem::take(&mut is_moving) {
                        for (place, row) in places.iter_mut().zip(values.chunks_exact(width)) {
                            let Node { column, range: [low, high], takes_missing, children } =
                                self.nodes[*place];
                            let value = row[column as usize];
                            let is_left =
                                (low <= value) & (value < high) | takes_missing & value.is_nan();
                            *place = std::hint::select_unpredictable(
                                children == 0,
                                *place,
                                children as usize + usize::from(!is_left),
                            );
                            is_moving |= children != 0;
                        }
                    }
                    sums.iter_mut()
                        .zip(places)
                        .for_each(|(sum, place)| *sum += self.nodes[place].range[0]);
                }
            }
        }
    }

    /// One row for each node, to be saved.
    pub fn to_rows(&self) -> Result<Rows> {
        let fields = |node: &Node| {
            [
                node.column as f32,
                node.range[0],
                node.range[1],
                node.takes_missing.into(),
                node.children as f32,
            ]
        };
        Rows::new(self.nodes.iter().flat_map(fields).collect(), FIELDS)
    }

    /// The forest of [`Forest::to_rows`], for rows of so many `columns`.
    pub fn from_rows(rows: &Rows, columns: usize) -> Result<Self> {
        ensure!(rows.dim() == FIELDS, "a node of a forest has {FIELDS} numbers");
        let node = |&[column, low, high, missing, children]: &[f32; FIELDS]| Node {
            column: column as u32,
            range: [low, high],
            takes_missing: missing != 0.0,
            children: children as u32,
        };
        let nodes: Vec<Node> = rows.values().as_chunks().0.iter().map(node).collect();
        let mut is_root = vec![true; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            let first = node.children as usize;
            ensure!(
                (node.column as usize) < columns
                    && (first == 0 || (index + 1..nodes.len() - 1).contains(&first)),
                "a forest is damaged"
            );
            if first > 0 {
                is_root[first..first + 2].fill(false);
            }
        }
        Ok(Self { roots: (0..nodes.len()).filter(|&index| is_root[index]).collect(), nodes })
    }
}
