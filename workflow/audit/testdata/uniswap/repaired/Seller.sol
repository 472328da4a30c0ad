// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IRouter {
    function swapExactETHForTokens(uint256, address[] calldata, address, uint256)
        external payable returns (uint256[] memory);
}

contract Seller {
    IRouter public immutable router;

    constructor(IRouter router_) {
        router = router_;
    }

    function sell(address[] calldata path, uint256 least, uint256 until) external payable {
        router.swapExactETHForTokens{value: msg.value}(least, path, msg.sender, until);
    }
}
