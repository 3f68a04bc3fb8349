//! The `semiamp` program.

use std::env;

fn main() -> std::process::ExitCode {
    // Open MPI spends 0.3 s looking for networks, which a job on one node does not use. The library cannot tell it to
    // skip them, since it does not know which threads its caller has started.
    let ranks = env::var("OMPI_COMM_WORLD_SIZE");
    let on_one_node = ranks == env::var("OMPI_COMM_WORLD_LOCAL_SIZE") && ranks.is_ok_and(|ranks| ranks != "1");
    let chosen = ["OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl"].iter().any(|name| env::var_os(name).is_some());
    if on_one_node && !chosen {
        #[allow(unsafe_code, reason = "Open MPI takes its settings from the environment")]
        // SAFETY: the program has only just begun. Its other threads are OpenBLAS's, which never read the environment.
        unsafe {
            env::set_var("OMPI_MCA_pml", "ob1");
            env::set_var("OMPI_MCA_btl", "self,vader");
        }
    }
    semiamp::main()
}
