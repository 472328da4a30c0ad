// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Shares {
    mapping(address => uint256) public held;
    uint256 public supply = 1e6;

    function put() external payable {
        uint256 minted = (msg.value * supply) / (address(this).balance - msg.value + 1);
        require(minted > 0, "too little");
        held[msg.sender] += minted;
        supply += minted;
    }

    function take(uint256 amount) external {
        uint256 assets = address(this).balance + 1;
        uint256 burnt = (amount * supply + assets - 1) / assets;
        held[msg.sender] -= burnt;
        supply -= burnt;
        payable(msg.sender).transfer(amount);
    }
}
