//! Times the loading of a table, with its types and entities. Prints one line of JSON.
//!
//! `cargo run --example bench-load FILE`

use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a file")?;
    let mut times = Vec::new();
    for _ in 0..3 {
        let started = Instant::now();
        fm_data::load(&path, &Default::default())?;
        times.push(1e3 * started.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    println!("{{\"load_ms\": {}}}", times[1]);
    Ok(())
}
