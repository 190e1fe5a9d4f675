use serde::{Deserialize, Serialize};

/// How a flat row is an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Its rows.
    pub height: usize,
    /// Its columns.
    pub width: usize,
    /// The values of a pixel.
    pub channels: usize,
    /// Whether each channel is a plane of its own, as in PyTorch, and not beside its pixel's others.
    pub is_planar: bool,
}

impl ImageShape {
    /// The image that an item of this shape would be: `[h, w]`, `[h, w, c]` or `[c, h, w]`, with sides
    /// of at least 8 and up to 4 channels.
    pub fn of(item_shape: &[usize]) -> Option<Self> {
        let (height, width, channels, is_planar) = match *item_shape {
            [height @ (8..), width @ (8..)] => (height, width, 1, false),
            [height @ (8..), width @ (8..), channels @ 1..=4] => (height, width, channels, false),
            [channels @ 1..=4, height @ (8..), width @ (8..)] => (height, width, channels, true),
            _ => return None,
        };
        Some(Self { height, width, channels, is_planar })
    }

    /// The values in one image.
    pub fn values(self) -> usize {
        self.height * self.width * self.channels
    }

    /// Where a value stands in the row.
    #[inline]
    pub fn index(self, y: usize, x: usize, channel: usize) -> usize {
        if self.is_planar {
            (channel * self.height + y) * self.width + x
        } else {
            (y * self.width + x) * self.channels + channel
        }
    }
}
