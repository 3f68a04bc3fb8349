"""Figure 1 of Dudeja, Lu and Sen (arXiv:2204.04281): three ensembles follow one state evolution."""

import matplotlib.pyplot as plt
from scipy.stats import norm

import semiamp

axes: dict[str, list] = {"ensemble": ["haar", "hadamard", "sine"], "beta": [2.0, 4.0, 10.0]}
grid = semiamp.sweep(semiamp.tap, axes, n=32768, theta=2, samples=20, save_iterates="none", no_local_law=True)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for colour, beta in zip(["C0", "C1", "C2"], axes["beta"], strict=True):
    for marker, ensemble in zip("o+x", axes["ensemble"], strict=True):
        mean, theory = (grid[group].to_dataset().sel(beta=beta, ensemble=ensemble) for group in ("average", "theory"))
        left.semilogy(mean["step"], colour + marker, mfc="none", label=f"{ensemble}, β = {beta:g}")
    left.semilogy(theory["step"], colour)
    sigma, bins = float(theory["covariance"][-1, -1]) ** 0.5, mean["bin"]
    right.step(sigma * bins, mean["histogram"][-1] / sigma, colour, where="mid", linewidth=0.8)
    right.plot(sigma * bins, norm.pdf(bins) / sigma, colour)
left.set(xlabel="iteration $t$", ylabel="step $\\|z^t - z^{t-1}\\|^2/N$")
right.set(xlabel="entry of $z^{10}$, for the sine ensemble", ylabel="density")
left.legend(fontsize="small")
figure.savefig("figure1.png", dpi=150)
