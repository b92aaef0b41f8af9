"""A certificate authority and what it signs, made anew for each test run."""

import trustme
from cryptography.hazmat.primitives import serialization


class Certificates:
    def __init__(self, folder):
        self._folder = folder
        self._authority = trustme.CA()
        self.ca = self._write("ca.pem", self._authority.cert_pem.bytes())
        self.other_ca = self._write("other-ca.pem", trustme.CA().cert_pem.bytes())
        self.server_cert, self.server_key = self.issue("server", "127.0.0.1")
        self.client_cert, self.client_key = self.issue("client", "client.example.org")

    def issue(self, name, host, password=None):
        """Return the files of a certificate and of its key, which is PKCS #8, as Kafka needs."""
        leaf = self._authority.issue_cert(host, common_name=name)
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password.encode())
            if password
            else serialization.NoEncryption(),
        )
        certificate = self._write(f"{name}.pem", leaf.cert_chain_pems[0].bytes())
        return certificate, self._write(f"{name}.key", key)

    def _write(self, name, data):
        (self._folder / name).write_bytes(data)
        return self._folder / name
