//! The convolution and its weight's gradient, on slices.

use super::Extent;
use super::winograd::{self, BIAS_PLANE, PLANES, Places, SIDE, pitch};
use crate::cpu::math::add;
use crate::cpu::matmul::{Start, multiply};
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::parallel;

/// The squares that a thread takes at a time.
const JOB_SQUARES: usize = 96;

#[derive(Clone, Copy)]
pub struct Sizes {
    pub extent: Extent,
    pub images: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Sizes {
    fn grid(self) -> [usize; 2] {
        [self.extent.height, self.extent.width].map(|side| side.div_ceil(SIDE))
    }

    fn squares(self) -> usize {
        self.grid().iter().product()
    }

    fn shares(self) -> usize {
        parallel::shares(
            self.images * self.squares() * PLANES * (self.inputs + 8) * (self.outputs + 8),
        )
    }

    /// The squares of so many `images`, in blocks. Narrow ones stay in the cache, and wide ones make
    /// more use of each pass over the weights.
    fn blocks(self, images: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        let count = images * self.squares();
        let size = if self.inputs + self.outputs <= 64 { 24 } else { 48 };
        (0..count).step_by(size).map(move |first| first..count.min(first + size))
    }

    /// The pixels of square number `square`, with a margin if `N` is over its side.
    fn places<const N: usize>(self, square: usize, channels: usize) -> Places<N> {
        let Extent { height, width } = self.extent;
        let [down, across] = self.grid();
        let image = square / (down * across);
        let top = square / across % down * SIDE;
        let left = square % across * SIDE;
        let margin = (N - SIDE) / 2;
        std::array::from_fn(|y| {
            std::array::from_fn(|x| {
                let y = (top + y).wrapping_sub(margin);
                let x = (left + x).wrapping_sub(margin);
                (y < height && x < width).then(|| ((image * height + y) * width + x) * channels)
            })
        })
    }

    /// The weights of one input channel.
    fn window(self, input: usize) -> Places<3> {
        std::array::from_fn(|y| {
            std::array::from_fn(|x| Some(((3 * y + x) * self.inputs + input) * self.outputs))
        })
    }

    /// One row of planes for each of `squares` of `values`.
    fn spread<const N: usize>(
        self,
        values: &[f32],
        channels: usize,
        squares: std::ops::Range<usize>,
        by: fn(&[f32], &Places<N>, usize, &mut [f32]),
    ) -> Matrix {
        let mut planes = Matrix::new(squares.len(), PLANES * pitch(channels));
        planes
            .padded_rows_mut()
            .zip(squares)
            .for_each(|(row, square)| by(values, &self.places(square, channels), channels, row));
        planes
    }

    /// `base` plus the convolution of `x`.
    pub fn convolve(
        self,
        x: &[f32],
        weight: &[f32],
        bias: &[f32],
        base: Option<&[f32]>,
    ) -> Vec<f32> {
        let Self { images, inputs, outputs, .. } = self;
        let pixels = self.extent.pixels();
        let mut windows = Matrix::new(inputs, PLANES * pitch(outputs));
        parallel::for_rows(
            &mut windows.values,
            windows.stride,
            16 * windows.stride,
            |input, row| winograd::spread_window(weight, &self.window(input), outputs, row),
        );

        let job_images = JOB_SQUARES.div_ceil(self.squares()).min(images.div_ceil(self.shares()));
        let (output, _) = parallel::build(
            self.shares(),
            [images, job_images].map(|count| count * pixels * outputs),
            |job, output| {
                let first_pixel = job * job_images * pixels;
                base.iter().for_each(|base| {
                    output.copy_from_slice(&base[first_pixel * outputs..][..output.len()])
                });
                for squares in self.blocks(output.len() / pixels / outputs) {
                    let spread = self.spread(
                        &x[first_pixel * inputs..],
                        inputs,
                        squares.clone(),
                        winograd::spread_input,
                    );
                    let mut products = Matrix::new(squares.len(), windows.cols);
                    for index in 0..PLANES {
                        multiply(
                            products.view_mut().columns(index * pitch(outputs), outputs),
                            plane(&spread, index, inputs),
                            plane(&windows, index, outputs).panels(),
                            Start::Zero,
                        );
                    }
                    for (row, square) in products.padded_rows_mut().zip(squares) {
                        add(&mut row[BIAS_PLANE * pitch(outputs)..], bias);
                        winograd::gather_output(
                            row,
                            outputs,
                            &self.places(square, outputs),
                            output,
                        );
                    }
                }
            },
        );
        output
    }

    /// The gradient of the input: the convolution of the output's with the windows turned by half a circle.
    pub fn input_gradient(self, weight: &[f32], gradient: &[f32]) -> Vec<f32> {
        let Self { inputs, outputs, .. } = self;
        let mut turned = vec![0.0; weight.len()];
        for (to, from) in turned
            .chunks_exact_mut(inputs * outputs)
            .zip(weight.chunks_exact(inputs * outputs).rev())
        {
            View::dense(from, outputs).transposed().write_to(to, inputs);
        }
        Self { inputs: outputs, outputs: inputs, ..self }.convolve(gradient, &turned, &[], None)
    }

    /// The gradients of the weight and of the bias.
    pub fn layer_gradients(self, x: &[f32], gradient: &[f32]) -> [Vec<f32>; 2] {
        let Self { inputs, outputs, .. } = self;
        let pixels = self.extent.pixels();
        // Even shares, so that the sum has a fixed order.
        let share_pixels = self.images.div_ceil(self.shares()) * pixels;
        let parts = parallel::map(
            self.shares(),
            x.chunks(share_pixels * inputs).zip(gradient.chunks(share_pixels * outputs)),
            |(x, gradient)| {
                let mut sums = Matrix::new(inputs, PLANES * pitch(outputs));
                let mut weight = vec![0.0; 9 * inputs * outputs];
                let mut bias = vec![0.0; outputs];
                for squares in self.blocks(x.len() / pixels / inputs) {
                    let spread = self.spread(x, inputs, squares.clone(), winograd::spread_input);
                    let slopes =
                        self.spread(gradient, outputs, squares.clone(), winograd::spread_gradient);
                    for index in 0..PLANES {
                        let left = plane(&spread, index, inputs).transposed();
                        let right = plane(&slopes, index, outputs).panels();
                        let out = sums.view_mut().columns(index * pitch(outputs), outputs);
                        multiply(out, left, right, Start::output_if(squares.start > 0));
                    }
                    slopes
                        .padded_rows()
                        .for_each(|row| add(&mut bias, &row[BIAS_PLANE * pitch(outputs)..]));
                }
                sums.padded_rows().enumerate().for_each(|(input, row)| {
                    winograd::gather_window(row, outputs, &self.window(input), &mut weight)
                });
                [weight, bias]
            },
        );
        let sum = |mut total: [Vec<f32>; 2], part: [Vec<f32>; 2]| {
            total.iter_mut().zip(part).for_each(|(total, part)| add(total, &part));
            total
        };
        parts.into_iter().reduce(sum).expect("there is an image")
    }
}

fn plane(planes: &Matrix, index: usize, channels: usize) -> View<'_> {
    planes.view().columns(index * pitch(channels), channels)
}
