// usage: relay.js PORT SOCKET PROGRAM [ARGUMENT...]
// Runs a client inside a network namespace, where PORT on loopback leads to the model's socket.
'use strict';
const net = require('net');
const { spawn } = require('child_process');

const [port, socket, program, ...args] = process.argv.slice(2);
net.createServer((client) => {
  const model = net.connect(socket);
  client.on('error', () => model.destroy()).pipe(model);
  model.on('error', () => client.destroy()).pipe(client);
}).listen(Number(port), '127.0.0.1', () => {
  spawn(program, args, { stdio: 'inherit' }).on('exit', (status) => process.exit(status ?? 1));
});
