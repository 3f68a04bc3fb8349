//! Matrices as NumPy, SciPy and h5py write them.

use crate::common::{Folder, distance};

const WRITE_FILES: &str = "
import h5netcdf, h5py, numpy as np, scipy.io, scipy.sparse
generator = np.random.default_rng(1)
J = generator.integers(-3, 4, (40, 40))
J = J + J.T
np.save('columns.npy', np.asfortranarray(J.astype('>f4')))
np.save('integers.npy', J.astype(np.int8))
np.savetxt('table.txt', J, header='couplings')
np.savetxt('table.csv', J, '%d', ';', '\\r\\n', encoding='utf-8-sig')
scipy.io.mmwrite('array.mtx', J)
scipy.io.mmwrite('general.mtx', scipy.sparse.coo_matrix(J), symmetry='general')
i, j = np.triu(J).nonzero()
np.savetxt('edges', np.c_[i + 1, j + 1, J[i, j]], '%d', header=f'40 {len(i)}', comments='')
with h5py.File('data.h5', 'w') as file:
    file.create_dataset('group/J', data=J, compression='gzip')
    file['expected'] = J.astype(float)
layout = h5py.VirtualLayout(J.shape, 'f8')
layout[:] = h5py.VirtualSource('data.h5', 'expected', J.shape)
with h5py.File('virtual.h5', 'w') as file: file.create_virtual_dataset('J', layout)
np.savez('plain.npz', J=J, h=np.ones(40))
np.savez_compressed('packed.npz', J.astype(np.float32))
np.savetxt('table.txt.gz', J)
for form in 'csr', 'csc', 'coo', 'dia', 'bsr':
    scipy.sparse.save_npz(form + '.npz', scipy.sparse.coo_matrix(J).asformat(form))
scipy.io.savemat('dense.mat', {'title': 'couplings', 'model': {'J': J.astype(float), 'beta': 1.0}})
scipy.io.savemat('sparse.mat', {'J': scipy.sparse.csc_matrix(J.astype(float))}, do_compression=True)
with h5netcdf.File('packed.nc', 'w') as file:
    file.dimensions = {'i': 40, 'j': 40}
    file.create_variable('J', ('i', 'j'), data=(4 * (J - 1)).astype('i2')).attrs.update(scale_factor=0.25, add_offset=1.0)
J[37, 2] += 1
np.save('lopsided.npy', J)
";
const JOB: &str = "local-law --lambda 100 --save-matrix --matrix";

#[test]
fn every_writer_gives_the_same_matrix_on_any_ranks() {
    let folder = Folder::new();
    folder.python(WRITE_FILES);
    let expected = folder.open("data.h5").values("expected");
    let files = [
        "columns.npy",
        "integers.npy",
        "table.txt",
        "table.csv",
        "array.mtx",
        "general.mtx",
        "edges",
        "data.h5:/group/J",
        "result-0.h5",
        "virtual.h5",
        "plain.npz",
        "packed.npz",
        "table.txt.gz",
        "csr.npz",
        "csc.npz",
        "coo.npz",
        "dia.npz",
        "bsr.npz",
        "dense.mat",
        "sparse.mat",
        "packed.nc",
    ];
    for (file, ranks) in files.into_iter().zip([3, 1, 1, 1, 2].into_iter().cycle()) {
        let saved = folder.result(ranks, &format!("{JOB} {file}")).values("matrix/coupling");
        assert_eq!(distance(&saved, &expected), 0.0, "{file}");
    }
    folder.run(3, &format!("{JOB} lopsided.npy")).exits(2).says("not symmetric: row 38, column 3");
}
