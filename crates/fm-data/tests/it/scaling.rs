use fm_data::{Builtin, Codec, Dtype, Schema, Table};

#[test]
fn extreme_and_constant_columns_come_back_right() {
    let row = |i: i32| {
        [1.7e12 + f64::from(i), 1e-12 * f64::from(i).sin(), 0.1, 1e200 * f64::from(i).cos()]
    };
    let table = Table::new(Schema::unnamed(4), (0..1000).flat_map(row).collect()).unwrap();
    let codec = Codec::standardizing(&table).unwrap();
    let codes = codec.encode(table.rows()).unwrap();
    assert_eq!((codec.dim(), codes.len()), (3, 3000));
    for column in 0..3 {
        let moment = |power| {
            codes[column..].iter().step_by(3).map(|code| code.powi(power)).sum::<f32>() / 1000.0
        };
        assert!(moment(1).abs() < 1e-4 && (moment(2) - 1.0).abs() < 1e-4);
    }
    for (back, row) in codec.decode(&codes).chunks(4).zip(table.rows()) {
        assert_eq!((back[0], back[2]), (row[0], 0.1));
        assert!((back[1] - row[1]).abs() < 1e-18 && (back[3] - row[3]).abs() < 1e194);
    }
}

#[test]
fn decoded_values_fit_the_element_type() {
    let table =
        Table::new(Schema { dtype: Dtype::U8, ..Schema::unnamed(1) }, vec![0.0, 200.0]).unwrap();
    assert_eq!(
        Codec::standardizing(&table).unwrap().decode(&[-3.0, 0.004, 3.0]),
        [0.0, 100.0, 255.0]
    );
}

#[test]
fn identical_rows_are_refused() {
    let table = Table::new(Schema::unnamed(2), vec![1.0, 2.0, 1.0, 2.0]).unwrap();
    assert!(Codec::standardizing(&table).unwrap_err().to_string().contains("nothing to learn"));
}

#[test]
fn the_checkerboard_fills_the_even_squares_evenly() {
    let mut counts = [0; 16];
    for row in Builtin::Checkerboard.table(80_000, 0).rows() {
        assert!(row.iter().all(|value| (-2.0..2.0).contains(value)));
        counts[(4.0 * (row[0].floor() + 2.0) + row[1].floor() + 2.0) as usize] += 1;
    }
    for (square, count) in counts.into_iter().enumerate() {
        assert!(if (square / 4 + square) % 2 == 0 {
            (9600..10_400).contains(&count)
        } else {
            count == 0
        });
    }
}

#[test]
fn the_eight_gaussians_have_radius_two_and_deviation_0_08() {
    let table = Builtin::Gaussians8.table(20_000, 0);
    let step = std::f64::consts::FRAC_PI_4;
    let squared_offset = |row: &[f64]| {
        let angle = (row[1].atan2(row[0]) / step).round() * step;
        (row[0] - 2.0 * angle.cos()).powi(2) + (row[1] - 2.0 * angle.sin()).powi(2)
    };
    assert!(
        ((table.rows().map(squared_offset).sum::<f64>() / 40_000.0).sqrt() - 0.08).abs() < 1e-3
    );
}
