use fm_eval::plot::{self, Cloud, Lines, Series, Variable};

/// The share of pixels that are neither white nor grey.
fn coloured_share(file: &[u8]) -> f64 {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels.chunks(3).filter(|pixel| pixel[0] != pixel[2]).count() as f64 / (pixels.len() / 3) as f64
}

#[test]
fn points_are_visible_at_any_width_offset_and_scale() {
    for (dim, offset, scale) in [
        (1, 0.0, 1.0),
        (2, 1.7e18, 1e6),
        (2, 0.0, 1e-12),
        (3, 0.0, 1e300),
        (9, -5.0, 1.0),
        (1, 3.0, 0.0),
    ] {
        let values: Vec<f64> = (0..900).map(|i| offset + scale * f64::from(i * i).sin()).collect();
        let names: Vec<Variable> =
            (0..dim).map(|column| format!("größe <{column}>").as_str().into()).collect();
        let file = plot::points(&names, &[Cloud { label: "data", values: &values }]).unwrap();
        assert!(coloured_share(&file) > 0.002, "{dim} {offset} {scale}");
    }
}

#[test]
fn lines_skip_what_a_log_axis_cannot_show() {
    let series = vec![Series {
        label: "a".into(),
        points: vec![(0.0, 0.0), (1.0, 1.0), (10.0, 0.01), (20.0, f64::NAN)],
    }];
    let file =
        plot::lines(&[Lines { title: "t", axes: ["x", "y"], log: [true; 2], series }]).unwrap();
    assert!(coloured_share(&file) > 0.002);
}
