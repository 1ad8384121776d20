//! In a mesh, which of several failing routes lies deepest. It adds evidence, and changes no verdict.

use crate::model::{Evidence, Row};
use crate::theory::cycles::mesh::{Depth, meshes};

pub fn point_out(rows: &mut [Row]) {
    let depths: Vec<_> = meshes(rows).iter().flat_map(|mesh| mesh.depths(rows)).collect();
    for (index, depth) in depths {
        let evidence = match depth {
            Depth::Deepest { above } => Evidence::DeepestFailure { above },
            Depth::Above(deepest) => Evidence::DeeperFailure(rows[deepest].profile.clone()),
        };
        rows[index].evidence.push(evidence);
    }
}
