// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IReceiver {
    function onERC721Received(address, address, uint256, bytes calldata) external returns (bytes4);
}

contract Tickets {
    mapping(uint256 => address) public ownerOf;
    mapping(address => bool) public claimed;
    uint256 public next;

    function claim() external {
        require(!claimed[msg.sender], "one each");
        uint256 id = next++;
        ownerOf[id] = msg.sender;
        claimed[msg.sender] = true;
        if (msg.sender.code.length > 0) {
            IReceiver(msg.sender).onERC721Received(msg.sender, address(0), id, "");
        }
    }
}
