#!/usr/bin/env bash
# Figure 1 of Dudeja, Lu and Sen (arXiv:2204.04281), into out/figure1.svg.
set -euo pipefail
semiamp=${SEMIAMP:-target/release/semiamp}

mkdir -p out/figure1
results=()
for ensemble in haar hadamard sine; do
    for beta in 2 4 10; do
        results+=("out/figure1/$ensemble-beta$beta.h5")
        echo "$ensemble, beta = $beta"
        "$semiamp" tap --ensemble "$ensemble" -n 32768 --beta "$beta" --theta 2 --samples 20 \
            --save-iterates none --no-local-law --force -o "${results[-1]}" >"${results[-1]%.h5}.txt"
    done
done
"$semiamp" plot "${results[@]}" --kind steps,histogram:ensemble=sine -o out/figure1.svg
echo "The figure is out/figure1.svg; its results and their tables are in out/figure1/."
