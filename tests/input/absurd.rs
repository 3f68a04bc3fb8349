//! Files that would take all memory or all time are refused under a cap on memory.

use crate::common::{Folder, PROGRAM, run};

/// Each archive unpacks to 512 MB of zeros.
const WRITE_FILES: &str = "
import gzip, h5py, numpy as np, scipy.io, scipy.sparse
zeros = np.zeros((8000, 8000))
np.savez_compressed('bomb.npz', J=zeros)
scipy.io.savemat('bomb.mat', {'J': zeros}, do_compression=True)
with open('bomb.gz', 'wb') as file: file.write(gzip.compress(b'0 ' * 2**22 + b'\\n') * 64)
scipy.sparse.save_npz('vast.npz', scipy.sparse.coo_array(([1.0], ([0], [0])), shape=(2**40, 2**40)))
with h5py.File('vast.h5', 'w') as file:
    file.create_dataset('J', (2**29, 2**29), 'f8', chunks=(8, 8))
    file.create_dataset('h', (2**29,), 'f8', chunks=(8,))
with h5py.File('cycle.h5', 'w') as file:
    file['J'] = h5py.SoftLink('/J')
    file.create_group('group')['back'] = file['/']
for name, source in ('virtual.h5', '.'), ('orphan.h5', 'lost.h5'):
    layout = h5py.VirtualLayout((2, 2), 'f8')
    layout[:] = h5py.VirtualSource(source, 'J', (2, 2))
    with h5py.File(name, 'w') as file: file.create_virtual_dataset('J', layout)
";

#[test]
fn bombs_cycles_and_absurd_sizes_are_refused() {
    let folder = Folder::new();
    folder.python(WRITE_FILES);
    folder.write("vast.txt", "1000000000 1\n1 2 1\n");
    for (flags, code, cause) in [
        ("--matrix bomb.npz", 2, "memory limit"),
        ("--matrix bomb.mat", 2, "memory limit"),
        ("--matrix bomb.gz", 2, "memory limit"),
        ("--ensemble sine --field bomb.gz", 2, "memory limit"),
        ("--matrix vast.npz", 2, "too large"),
        ("--matrix vast.txt --resolvent iterative", 1, "not enough memory"),
        ("--matrix vast.h5", 1, "not enough memory"),
        ("--matrix vast.h5 --theory-only", 1, "not enough memory"),
        ("--ensemble sine --field vast.h5", 2, "memory limit"),
        ("--matrix cycle.h5", 2, "/J"),
        ("--matrix virtual.h5", 2, "form a cycle"),
        ("--matrix orphan.h5", 2, "its source lost.h5:J cannot be opened"),
    ] {
        let script = format!("ulimit -v 450000; exec \"$0\" tap --beta 0.3 --theta 0.5 --threads 1 {flags}");
        run(&mut folder.launch(1, &["sh", "-c", &script, PROGRAM])).exits(code).says(cause);
    }
}
