// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

library Range {
    function around(int24 tick, int24 spacing) internal pure returns (int24 lower, int24 upper) {
        int24 steps = tick / spacing;
        lower = steps * spacing;
        upper = lower + spacing;
    }
}
